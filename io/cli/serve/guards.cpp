#include "io/cli/serve/guards.hpp"

#include "io/cli/stores.hpp"
#include "io/outbound/checks.hpp"
#include "io/outbound/hooks.hpp"

namespace berth::cli {
namespace {

constexpr duration jwks_timeout = std::chrono::seconds{5};
constexpr std::size_t longest_jwks = std::size_t{1} << 20;

hook_selection hooks_chosen(const settings& chosen) {
  return hook_selection(chosen.hooks_http.empty() ? settings::list{} : chosen.hooks_events);
}

access_options access_options_of(const settings& chosen) {
  access_options options{.allow_anonymous = chosen.allow_anonymous,
                         .hooks_judge_credentials = hooks_chosen(chosen).has("pre-create"),
                         .jwt = {.issuer = chosen.jwt_issuer,
                                 .audience = chosen.jwt_audience,
                                 .secret = chosen.jwt_secret,
                                 .tenant_claim = chosen.jwt_tenant_claim,
                                 .scope_claim = chosen.jwt_scope_claim}};
  if (!chosen.jwt_jwks_url.empty())
    options.jwt.fetch_keys = [provider = std::make_shared<endpoint>(
                                  "The identity provider", chosen.jwt_jwks_url, jwks_timeout,
                                  longest_jwks)] { return provider->fetch(); };
  if (!options.jwt.enabled() && !(chosen.jwt_issuer.empty() && chosen.jwt_audience.empty()))
    fail(errc::invalid_request, "Accepting JWTs needs --jwt-jwks-url or --jwt-secret.");
  return options;
}

}  // namespace

std::vector<event_kind> events_of(const settings& chosen) {
  return hooks_chosen(chosen).events();
}

bool checks_every_upload(const settings& chosen) {
  return !chosen.allowed_types.empty() || !chosen.clamd.empty() || !chosen.check_command.empty() ||
         !chosen.check_url.empty() || hooks_chosen(chosen).has("pre-finish");
}

guards::guards(const settings& chosen, const stores& data)
    : credentials_(data.people, access_options_of(chosen)),
      checks_(make_checks({.allowed_types = chosen.allowed_types,
                           .clamd = chosen.clamd,
                           .clamd_max_size = chosen.clamd_max_size,
                           .command = chosen.check_command,
                           .url = chosen.check_url,
                           .timeout = chosen.check_timeout})),
      events_(*data.database) {
  if (chosen.hooks_http.empty()) return;
  hooks_ =
      std::make_shared<http_hooks>(hook_options{.url = chosen.hooks_http,
                                                .enabled = hooks_chosen(chosen),
                                                .forward_headers = chosen.hooks_forward_headers,
                                                .secret = chosen.hooks_secret,
                                                .timeout = chosen.hooks_timeout},
                                   *data.content);
  checks_.push_back(hooks_);
}

environment guards::complete(environment env) const {
  env.checks = checks_;
  env.hooks = hooks_.get();
  env.events = &events_;
  env.listener = hooks_.get();
  return env;
}

}  // namespace berth::cli
