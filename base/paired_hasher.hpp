#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "base/digest.hpp"

namespace berth {

/// Updates a digest with each piece. One core computes two SHA-256 digests in little more time than
/// one. So if another thread is in this call too, one of them hashes for both while the other
/// sleeps.
void update_paired(running_digest& digest, std::span<const std::string_view> pieces);

/// Runs `work`, and updates the digest with each piece. If `work` calls `update_paired` on this
/// thread, the two digests are computed together. If `work` throws, the digest is of no more use.
void update_during(running_digest& digest, std::span<const std::string_view> pieces,
                   const std::function<void()>& work);

/// Whether this thread is inside `update_during`, and that digest still waits for a partner.
bool is_hash_waiting();

}  // namespace berth
