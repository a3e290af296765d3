#include "persistence/content/s3/credentials.hpp"

#include <algorithm>
#include <array>
#include <ctime>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "persistence/content/s3/xml.hpp"

namespace berth::s3 {
namespace {

constexpr duration role_timeout = std::chrono::seconds{2};

[[noreturn]] void fail_without_credentials(std::string detail) {
  fail(errc::unavailable, "The storage has no credentials.", std::move(detail));
}

/// Refuses settings that berth does not support. Ignoring them would sign with the wrong identity.
void expect_plain_keys(const fields& profile) {
  // `role_arn` overrides the profile's keys. The other settings apply only if it has no keys.
  if (profile.contains("aws_access_key_id") && !profile.contains("role_arn")) return;
  for (const char* name : {"role_arn", "credential_process", "sso_session", "sso_start_url"})
    if (profile.contains(name))
      fail_without_credentials(
          std::string("berth does not support the AWS profile's ")
              .append(name)
              .append(
                  "; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or choose another profile"));
}

}  // namespace

credentials credential_chain::current() {
  const std::scoped_lock lock(mutex_);
  const clock::time_point now = clock::now();
  if (held_ && now < std::min(renew_at_, held_->expires_at)) return held_->keys;
  try {
    held_ = fetch();
  } catch (const failure&) {
    // The old credentials are used until they expire, if their source cannot be reached.
    if (!held_ || now >= held_->expires_at) throw;
  }
  // Credentials that never expire are fetched again too, since other programs rotate their files.
  renew_at_ = now + std::clamp<clock::duration>((held_->expires_at - now) / 4,
                                                std::chrono::seconds{1}, std::chrono::minutes{5});
  return held_->keys;
}

void credential_chain::renew_soon() {
  const std::scoped_lock lock(mutex_);
  renew_at_ = {};
}

credential_chain::issued credential_chain::fetch() {
  const auto variable = [&](const char* name) { return environment_.variable({name}); };
  const auto lasting = [](credentials keys, const char* problem) {
    if (keys.secret_key.empty()) fail_without_credentials(problem);
    return issued{.keys = std::move(keys)};
  };
  if (const std::string key = variable("AWS_ACCESS_KEY_ID"); !key.empty())
    return lasting({key, variable("AWS_SECRET_ACCESS_KEY"), variable("AWS_SESSION_TOKEN")},
                   "AWS_ACCESS_KEY_ID is set, and AWS_SECRET_ACCESS_KEY is not");
  fields profile = environment_.profile();
  expect_plain_keys(profile);
  if (profile.contains("aws_access_key_id"))
    return lasting({profile["aws_access_key_id"], profile["aws_secret_access_key"],
                    profile["aws_session_token"]},
                   "the AWS profile has no aws_secret_access_key");
  // Falling back to a role would sign with another identity than the one that was named.
  if (const std::string name = variable("AWS_PROFILE"); !name.empty())
    fail_without_credentials("the AWS profile '" + name + "' has no aws_access_key_id");
  if (const std::string file = variable("AWS_WEB_IDENTITY_TOKEN_FILE"); !file.empty())
    return from_web_identity(file);
  if (const std::string path = variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"); !path.empty())
    return from_container("http://169.254.170.2" + path);
  if (const std::string url = variable("AWS_CONTAINER_CREDENTIALS_FULL_URI"); !url.empty())
    return from_container(url);

  const std::string advice =
      "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or a profile or role";
  if (equals_ignoring_case(variable("AWS_EC2_METADATA_DISABLED"), "true"))
    fail_without_credentials(advice);
  try {
    return from_instance();
  } catch (const failure& thrown) {
    fail_without_credentials(advice + " (" + thrown.cause().detail + ")");
  }
}

credential_chain::issued credential_chain::from_web_identity(const std::string& token_file) {
  std::string url = environment_.variable({"AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"});
  if (url.empty()) url = "https://sts." + region_ + "." + aws_domain(region_);
  const std::string session = environment_.variable({"AWS_ROLE_SESSION_NAME"});
  const std::string form = encode_query({{"Action", "AssumeRoleWithWebIdentity"},
                                         {"Version", "2011-06-15"},
                                         {"RoleArn", environment_.variable({"AWS_ROLE_ARN"})},
                                         {"RoleSessionName", session.empty() ? "berth" : session},
                                         {"WebIdentityToken", read_token_file(token_file)}});
  const std::array<std::string_view, 1> body{form};
  const xml_element reply =
      parse_xml(ask({.method = "POST",
                     .url = url,
                     .headers = {"content-type: application/x-www-form-urlencoded"},
                     .body = body,
                     .stall_timeout = std::chrono::seconds{10}}));
  const xml_element& keys = reply["AssumeRoleWithWebIdentityResult"]["Credentials"];
  return temporary(
      {keys["AccessKeyId"].text, keys["SecretAccessKey"].text, keys["SessionToken"].text},
      keys["Expiration"].text);
}

credential_chain::issued credential_chain::from_container(const std::string& url) {
  const std::string file = environment_.variable({"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"});
  const std::string token = file.empty()
                                ? environment_.variable({"AWS_CONTAINER_AUTHORIZATION_TOKEN"})
                                : read_token_file(file);
  curl::request request{.url = url, .stall_timeout = role_timeout, .may_use_proxy = false};
  if (!token.empty()) request.headers = {"authorization: " + printable(token, token.size())};
  return from_json(ask(request));
}

credential_chain::issued credential_chain::from_instance() {
  std::string base = environment_.variable({"AWS_EC2_METADATA_SERVICE_ENDPOINT"});
  if (base.empty()) base = "http://169.254.169.254";
  if (base.ends_with('/')) base.pop_back();
  const std::string token = ask({.method = "PUT",
                                 .url = base + "/latest/api/token",
                                 .headers = {"x-aws-ec2-metadata-token-ttl-seconds: 60"},
                                 .stall_timeout = role_timeout,
                                 .may_use_proxy = false});
  curl::request request{.url = base + "/latest/meta-data/iam/security-credentials/",
                        .headers = {"x-aws-ec2-metadata-token: " + printable(token)},
                        .stall_timeout = role_timeout,
                        .may_use_proxy = false};
  const std::string roles = ask(request);
  request.url += encode_path(roles.substr(0, roles.find_first_of("\r\n")));
  return from_json(ask(request));
}

std::string credential_chain::ask(const curl::request& request) {
  exchange reply(network_, request);
  if (const long status = reply.status(); status != 200)
    fail_without_credentials(request.url + " answered " + std::to_string(status) + " " +
                             printable(parse_xml(reply.read_rest())["Error"]["Message"].text));
  return reply.read_rest();
}

credential_chain::issued credential_chain::from_json(const std::string& text) {
  const nlohmann::json reply = nlohmann::json::parse(text, nullptr, false);
  const auto field = [&](const char* name) {
    const auto found = reply.find(name);
    return found != reply.end() && found->is_string() ? found->get<std::string>() : std::string();
  };
  return temporary({field("AccessKeyId"), field("SecretAccessKey"), field("Token")},
                   field("Expiration"));
}

credential_chain::issued credential_chain::temporary(credentials keys,
                                                     const std::string& expiration) {
  std::tm parts{};
  if (keys.access_key.empty() || keys.secret_key.empty() ||
      strptime(expiration.c_str(), "%Y-%m-%dT%H:%M:%S", &parts) == nullptr)
    fail_without_credentials("the role's endpoint answered without keys or their expiration");
  return {.keys = std::move(keys), .expires_at = clock::from_time_t(timegm(&parts))};
}

}  // namespace berth::s3
