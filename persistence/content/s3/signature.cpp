#include "persistence/content/s3/signature.hpp"

#include <array>
#include <ctime>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/text.hpp"

namespace berth::s3 {
namespace {

constexpr const char* signing_algorithm = "AWS4-HMAC-SHA256";

/// Formats the signer's time as AWS wants it, such as `20130524T000000Z`.
std::string signing_time(const signer& by) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(by.now);
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y%m%dT%H%M%SZ", &parts)};
}

std::string signing_scope(const signer& by) {
  return signing_time(by).substr(0, 8) + "/" + by.region + "/s3/aws4_request";
}

std::string signed_names(const signable& request) {
  std::string names;
  for (const auto& [name, value] : request.headers)
    names.append(names.empty() ? "" : ";").append(name);
  return names;
}

std::string signature_of(const signer& by, const signable& request,
                         const std::string& payload_hash) {
  std::string canonical =
      request.method + "\n" + request.path + "\n" + encode_query(request.query) + "\n";
  for (const auto& [name, value] : request.headers)
    canonical.append(name).append(":").append(value).append("\n");
  canonical += "\n" + signed_names(request) + "\n" + payload_hash;

  const std::string time = signing_time(by);
  std::string key = hmac_sha256("AWS4" + by.keys.secret_key, time.substr(0, 8));
  key = hmac_sha256(hmac_sha256(hmac_sha256(key, by.region), "s3"), "aws4_request");
  return to_hex(hmac_sha256(key, signing_algorithm + ("\n" + time) + "\n" + signing_scope(by) +
                                     "\n" + to_hex(sha256(canonical))));
}

}  // namespace

void signer::sign(signable& request, const std::string& payload_hash) const {
  request.headers["x-amz-date"] = signing_time(*this);
  request.headers["x-amz-content-sha256"] = payload_hash;
  if (!keys.session_token.empty()) request.headers["x-amz-security-token"] = keys.session_token;
  std::string value = signing_algorithm + (" Credential=" + keys.access_key) + "/" +
                      signing_scope(*this) + ", SignedHeaders=" + signed_names(request) +
                      ", Signature=" + signature_of(*this, request, payload_hash);
  request.headers["authorization"] = std::move(value);
}

void signer::presign(signable& request, std::chrono::seconds lifetime) const {
  request.query["X-Amz-Algorithm"] = signing_algorithm;
  request.query["X-Amz-Credential"] = keys.access_key + "/" + signing_scope(*this);
  request.query["X-Amz-Date"] = signing_time(*this);
  request.query["X-Amz-Expires"] = std::to_string(lifetime.count());
  request.query["X-Amz-SignedHeaders"] = signed_names(request);
  if (!keys.session_token.empty()) request.query["X-Amz-Security-Token"] = keys.session_token;
  std::string value = signature_of(*this, request, "UNSIGNED-PAYLOAD");
  request.query["X-Amz-Signature"] = std::move(value);
}

std::string encode_path(std::string_view path) {
  return percent_encode_path(path);
}

std::string encode_query(const fields& query) {
  std::string text;
  for (const auto& [name, value] : query)
    text.append(text.empty() ? "" : "&")
        .append(percent_encode(name))
        .append("=")
        .append(percent_encode(value));
  return text;
}

}  // namespace berth::s3
