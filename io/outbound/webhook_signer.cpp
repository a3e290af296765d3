#include "io/outbound/webhook_signer.hpp"

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/error.hpp"

namespace berth {

webhook_signer::webhook_signer(std::string_view secret) {
  constexpr std::string_view prefix = "whsec_";
  constexpr std::size_t shortest = 24;
  key_ = from_base64(secret.substr(secret.starts_with(prefix) ? prefix.size() : 0)).value_or("");
  if (key_.size() < shortest)
    fail(errc::invalid_request,
         "The secret for hooks must be whsec_ and the base64 of at least 24 bytes. Make one with: "
         "echo whsec_$(openssl rand -base64 32)");
}

header_list webhook_signer::headers(const std::string& id, timestamp now,
                                    std::string_view body) const {
  const std::string seconds =
      std::to_string(std::chrono::floor<std::chrono::seconds>(now).time_since_epoch().count());
  const std::string signature = hmac_sha256(key_, (id + '.' + seconds + '.') += body);
  return {{"webhook-id", id},
          {"webhook-timestamp", seconds},
          {"webhook-signature", "v1," + to_base64(signature)}};
}

}  // namespace berth
