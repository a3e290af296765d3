#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace berth {

/// Stands for no limit. Unlike an empty limit, it overrides the default.
inline constexpr std::uint64_t unlimited = INT64_MAX;

/// A tenant's limits. An empty member leaves it to the default; an empty default is no limit.
struct quota {
  std::optional<std::uint64_t> bytes;
  std::optional<std::uint64_t> open_uploads;
  bool operator==(const quota&) const = default;
};

/// The limits for tenants that have none of their own.
struct default_quotas {
  quota tenant;
  quota anonymous;
};

/// Returns a tenant's own limits, with defaults filled in. An empty member is no limit.
quota effective_quota(std::string_view tenant, const quota& own, const default_quotas& defaults);

}  // namespace berth
