#pragma once

#include "actors/registry.hpp"

namespace berth {

/// Closing content can block, as on NFS or when the file has been deleted. So if an event loop
/// drops the last copy of the returned download, `worker` closes it, within the tenant's share
/// (C14).
download closed_by(job_worker worker, executor& blocking, download opened);

}  // namespace berth
