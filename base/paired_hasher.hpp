#pragma once

#include <span>
#include <string_view>

#include "base/digest.hpp"

namespace berth {

/// Updates a digest with each piece. If another thread is doing the same, one of the two hashes for
/// both in little more than the time for one, and the other's core is free meanwhile.
void update_paired(running_digest& digest, std::span<const std::string_view> pieces);

/// Likewise for two digests of one thread.
void update_paired(running_digest& digest, std::span<const std::string_view> pieces,
                   running_digest& other, std::span<const std::string_view> other_pieces);

}  // namespace berth
