#include "persistence/metadata/quota.hpp"

#include "messages/principal.hpp"

namespace berth {

quota effective_quota(std::string_view tenant, const quota& own, const default_quotas& defaults) {
  using limit = std::optional<std::uint64_t>;
  const auto choose = [](const limit& first, const limit& second) {
    const limit& chosen = first ? first : second;
    return chosen >= unlimited ? std::nullopt : chosen;
  };
  const quota& fallback = tenant == anonymous_tenant ? defaults.anonymous : defaults.tenant;
  return {.bytes = choose(own.bytes, fallback.bytes),
          .open_uploads = choose(own.open_uploads, fallback.open_uploads)};
}

}  // namespace berth
