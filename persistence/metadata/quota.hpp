#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace berth {

/// A limit that overrides a default, and that nothing reaches.
inline constexpr std::uint64_t unlimited = INT64_MAX;

/// A tenant's limits. An empty member leaves it to the default; an empty default is no limit.
struct quota {
  std::optional<std::uint64_t> bytes;
  std::optional<std::uint64_t> open_uploads;
  bool operator==(const quota&) const = default;
};

/// For tenants without limits of their own.
struct default_quotas {
  quota tenant;
  quota anonymous;
};

/// The limits that hold for a tenant. An empty member is no limit.
quota effective_quota(std::string_view tenant, const quota& own, const default_quotas& defaults);

}  // namespace berth
