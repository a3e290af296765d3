#include "base/encoding.hpp"
#include "io/outbound/checks.hpp"
#include "io/outbound/endpoint.hpp"

namespace berth {
namespace {

class http_check final : public check {
 public:
  http_check(const std::string& url, duration timeout)
      : service_("The HTTP check", url, timeout, 4096) {}

  bool applies_to(const upload& /*row*/) const override { return true; }

  void examine(const upload& row, content_reader& content) override {
    const auto reply = service_.post({{"Content-Type", "application/octet-stream"},
                                      {"Repr-Digest", "sha-256=:" + to_base64(row.digest) + ":"},
                                      {"Upload-Id", row.id.text()},
                                      {"Upload-Tenant", row.tenant},
                                      {"Upload-Metadata", row.metadata.encoded()}},
                                     content, row.length.value_or(0));
    // Other refusals, such as a proxy's 403 or 404, say nothing about the content.
    if (reply.status == 422) reject_with(reply.body);
    if (reply.status == 413) fail(errc::rejected, "The upload is too large to be checked.");
    if (!reply.ok()) service_.unanswered("status " + std::to_string(reply.status));
  }

 private:
  endpoint service_;
};

}  // namespace

std::shared_ptr<check> make_http_check(const std::string& url, duration timeout) {
  return std::make_shared<http_check>(url, timeout);
}

}  // namespace berth
