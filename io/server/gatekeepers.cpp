#include "io/server/gatekeepers.hpp"

#include <spdlog/spdlog.h>
#include "base/encoding.hpp"
#include "io/outbound/checks.hpp"
#include "io/outbound/hooks.hpp"
#include "io/server/stores.hpp"

namespace berth::server {
namespace {

constexpr duration jwks_timeout = std::chrono::seconds{5};
constexpr std::size_t longest_jwks = std::size_t{1} << 20;

hook_selection hooks_chosen(const settings& chosen) {
  return hook_selection(chosen.hooks_http.empty() ? settings::list{} : chosen.hooks_events);
}

access_options access_options_of(const settings& chosen) {
  access_options options{.allow_anonymous = chosen.allow_anonymous,
                         .anonymous_scopes = chosen.anonymous_scopes,
                         .hooks_judge_credentials = hooks_chosen(chosen).has("pre-create"),
                         .jwt = {.issuer = chosen.jwt_issuer,
                                 .audience = chosen.jwt_audience,
                                 .secret = chosen.jwt_secret,
                                 .tenant_claim = chosen.jwt_tenant_claim,
                                 .owner_claim = chosen.jwt_owner_claim,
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

std::string hooks_secret_of(const settings& chosen, const accounts& people) {
  return chosen.hooks_secret.empty() ? "whsec_" + to_base64(people.signing_secret("hooks"))
                                     : chosen.hooks_secret;
}

bool checks_every_upload(const settings& chosen) {
  return !chosen.allowed_types.empty() || !chosen.clamd.empty() || !chosen.check_command.empty() ||
         !chosen.check_url.empty() || hooks_chosen(chosen).has("pre-finish");
}

gatekeepers::gatekeepers(const settings& chosen, const stores& data)
    : credentials_(data.people, access_options_of(chosen)),
      checks_(make_checks({.allowed_types = chosen.allowed_types,
                           .clamd = chosen.clamd,
                           .clamd_max_size = chosen.clamd_max_size,
                           .command = chosen.check_command,
                           .url = chosen.check_url,
                           .timeout = chosen.check_timeout})),
      events_(*data.database) {
  if (chosen.hooks_http.empty()) {
    if (!events_.subscriptions().empty())
      spdlog::warn(
          "This database is used with hooks, and this server has no hooks-http. Its events wait "
          "for a server that has. If hooks are no longer wanted, run: berth hooks off");
    return;
  }
  hooks_ =
      std::make_shared<http_hooks>(hook_options{.url = chosen.hooks_http,
                                                .enabled = hooks_chosen(chosen),
                                                .forward_headers = chosen.hooks_forward_headers,
                                                .secret = hooks_secret_of(chosen, data.people),
                                                .timeout = chosen.hooks_timeout},
                                   *data.content);
  checks_.push_back(hooks_);
  const std::vector<event_kind> wanted = hooks_chosen(chosen).events();
  events_.subscribe(wanted);
  std::vector<event_kind> others = events_.subscriptions();
  std::erase_if(others, [&](event_kind kind) { return std::ranges::count(wanted, kind) > 0; });
  // A node of a cluster keeps the other subscriptions, since another node may want them.
  if (is_embedded(chosen))
    events_.unsubscribe(others);
  else if (!others.empty())
    spdlog::warn(
        "Events that hooks-events does not name are still sent. See: berth hooks off --help");
}

environment gatekeepers::complete(environment env) const {
  env.checks = checks_;
  env.hooks = hooks_.get();
  env.events = &events_;
  env.listener = hooks_.get();
  return env;
}

}  // namespace berth::server
