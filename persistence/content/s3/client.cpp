#include "persistence/content/s3/client.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/paired_hasher.hpp"
#include "base/result.hpp"
#include "base/text.hpp"
#include "persistence/content/object/retry.hpp"

namespace berth::s3 {
namespace {

constexpr std::chrono::seconds redirect_lifetime{60};

std::string region_for(const s3_options& options, const aws_environment& environment) {
  std::string region = options.region;
  if (region.empty()) region = environment.variable({"AWS_REGION", "AWS_DEFAULT_REGION"});
  if (region.empty()) region = environment.profile()["region"];
  return region.empty() ? "us-east-1" : region;
}

bool is_transient(long status, const std::string& code) {
  return status == 200 || status == 408 || status == 429 ||
         (status >= 500 && status != 501 && status != 507) || code == "RequestTimeout" ||
         code == "OperationAborted" || code == "ConditionalRequestConflict" ||
         code == "XAmzContentSHA256Mismatch" || code == "ExpiredToken";
}

std::string hash_of(const request& wanted) {
  if (!wanted.body_digest.empty()) return to_hex(wanted.body_digest);
  running_digest digest;
  update_paired(digest, wanted.body);
  return to_hex(digest.value());
}

}  // namespace

client::client(const std::string& location, const s3_options& options,
               const aws_environment& environment)
    : region_(region_for(options, environment)),
      timeout_(options.timeout),
      network_{environment.variable({"AWS_CA_BUNDLE"})},
      credentials_(environment, region_, network_) {
  const std::string path = location.substr(std::string_view("s3://").size());
  bucket_ = path.substr(0, path.find('/'));
  prefix_ = path.substr(std::min(path.size(), bucket_.size() + 1));
  if (!prefix_.empty() && !prefix_.ends_with('/')) prefix_ += '/';
  if (bucket_.empty() || encode_path(bucket_) != bucket_ || path.contains("//") ||
      path.contains('?'))
    fail(errc::invalid_request,
         "The storage must have the form s3://BUCKET/PREFIX. Credentials, endpoint and region are "
         "settings of their own.");
  choose_endpoint(options.endpoint.empty()
                      ? environment.variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"})
                      : options.endpoint);
}

void client::choose_endpoint(std::string endpoint) {
  if (endpoint.empty()) {
    // AWS's certificate does not cover a bucket with a dot in its name.
    const bool in_host = !bucket_.contains('.');
    scheme_ = "https://";
    host_ = (in_host ? bucket_ + ".s3." : "s3.") + region_ + "." + aws_domain(region_);
    root_ = in_host ? "" : "/" + bucket_;
    return;
  }
  scheme_ = endpoint.starts_with("https://") ? "https://" : "http://";
  if (endpoint.ends_with('/')) endpoint.pop_back();
  if (!endpoint.starts_with(scheme_) || endpoint.find_first_of("@?# ") != std::string::npos)
    fail(errc::invalid_request, "The S3 endpoint must have the form https://HOST[:PORT].");
  endpoint.erase(0, scheme_.size());
  host_ = endpoint.substr(0, endpoint.find('/'));
  root_ = endpoint.substr(host_.size()) + "/" + bucket_;
  // A presigned URL signs the host, so it must be spelled as a browser will send it.
  host_ = lower_case(host_);
  if (host_.ends_with(scheme_ == "https://" ? ":443" : ":80")) host_.erase(host_.rfind(':'));
}

signable client::address(std::string method, const std::string& key, fields query) const {
  const std::string path = key.empty() ? root_ : root_ + "/" + encode_path(prefix_ + key);
  return {.method = std::move(method),
          .path = path.empty() ? "/" : path,
          .query = std::move(query),
          .headers = {{"host", host_}}};
}

std::string client::url_of(const signable& target) const {
  return scheme_ + host_ + target.path + (target.query.empty() ? "" : "?") +
         encode_query(target.query);
}

std::string client::presign(const credentials& keys, const std::string& key, fields query) const {
  signable target = address("GET", key, std::move(query));
  signer{keys, region_, std::chrono::system_clock::now()}.presign(target, redirect_lifetime);
  return url_of(target);
}

reply client::send(const request& wanted) {
  const std::string payload_hash =
      signs_bodies() || wanted.body.empty() ? hash_of(wanted) : "UNSIGNED-PAYLOAD";
  reply answer;
  object::with_retries(timeout_, [&](bool& may_retry) {
    auto outcome = catch_failure([&] { return attempt(wanted, payload_hash, may_retry); });
    if (network_.connections.stopped()) may_retry = false;
    answer = std::move(outcome).value();
  });
  return answer;
}

reply client::attempt(const request& wanted, const std::string& payload_hash, bool& may_retry) {
  signable target = address(wanted.method, wanted.key, wanted.query);
  target.headers.insert(wanted.headers.begin(), wanted.headers.end());
  signer{credentials_.current(), region_, std::chrono::system_clock::now()}.sign(target,
                                                                                 payload_hash);
  may_retry = !wanted.once;
  curl::request signed_request{.method = wanted.method,
                               .url = url_of(target),
                               .body = wanted.body,
                               .stall_timeout = wanted.lengthy ? 10 * timeout_ : timeout_};
  for (const auto& [name, value] : target.headers)
    signed_request.headers.push_back(std::string(name).append(": ").append(value));
  auto stream = std::make_unique<exchange>(network_, std::move(signed_request));
  const long status = stream->status();
  const bool succeeded = status >= 200 && status < 300;
  if (succeeded && wanted.expected_root.empty()) return {.stream = std::move(stream)};
  xml_element document = parse_xml(stream->read_rest());
  if (succeeded && document.name == wanted.expected_root) return {.document = std::move(document)};

  // The reply to a HEAD has no body to hold a code.
  const std::string code =
      document["Code"].text.empty() ? std::to_string(status) : document["Code"].text;
  if (std::ranges::contains(wanted.tolerated, code)) return {.error = code};
  if (status == 403 || code == "ExpiredToken") credentials_.renew_soon();
  may_retry = is_transient(status, code) && (!wanted.once || document.name == "Error");
  std::string detail = wanted.method + " s3://" + bucket_ + "/" + prefix_ + wanted.key + ": " +
                       printable(code + " " + document["Message"].text);
  if (const std::string home = stream->header("x-amz-bucket-region");
      !home.empty() && home != region_)
    detail += " (the bucket is in the region " + printable(home) + ")";
  if (status == 507 || code.ends_with("QuotaExceeded"))
    fail(errc::no_space, "The storage is full.", std::move(detail));
  fail(errc::unavailable, "The storage failed.", std::move(detail));
}

}  // namespace berth::s3
