#pragma once

#include "io/http/options.hpp"

namespace berth::protocols {

/// Makes the endpoint that serves all upload protocols, and downloads, at the base path.
std::shared_ptr<http::endpoint> make_upload_endpoint();

}  // namespace berth::protocols
