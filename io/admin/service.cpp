#include "io/admin/service.hpp"

#include <array>

#include "actors/node.hpp"
#include "actors/runtime/call.hpp"
#include "io/access/scopes.hpp"
#include "io/admin/operations.hpp"
#include "io/http/problem.hpp"

namespace berth::admin {
namespace {

/// What happens once the caller is known.
enum class step : std::uint8_t { answer, block, inspect, cancel };

struct endpoint {
  std::string_view method;
  /// `*` is one segment, or at the end of `tenants/*` any name.
  std::string_view pattern;
  /// The `operationId` of the OpenAPI document.
  std::string_view name;
  /// Empty if any credential will do, or if admission decides.
  std::optional<scope> needs;
  step next;
  http::response (*operation)(const backend&, invocation&);
};

http::response no_content(const backend& /*stores*/, invocation& /*call*/) {
  return {.status = 204};
}

constexpr auto endpoints = std::to_array<endpoint>({
    // clang-format off
    {"GET",    "me",                 "show_identity",    {},           step::answer,  show_identity},
    {"GET",    "uploads",            "list_uploads",     scope::list,  step::block,   list_uploads},
    {"GET",    "uploads/*",          "show_upload",      {},           step::inspect, show_upload},
    {"DELETE", "uploads/*",          "delete_upload",    {},           step::cancel,  no_content},
    {"GET",    "usage",              "show_usage",       scope::list,  step::block,   show_usage},
    {"POST",   "grants",             "create_grant",     scope::share, step::block,   create_grant},
    {"POST",   "links",              "create_link",      scope::share, step::block,   create_link},
    {"GET",    "tenants",            "list_tenants",     scope::admin, step::block,   list_tenants},
    {"GET",    "tenants/*",          "show_tenant",      scope::admin, step::block,   show_tenant},
    {"PATCH",  "tenants/*",          "set_tenant",       scope::admin, step::block,   set_tenant},
    {"GET",    "keys",               "list_keys",        scope::admin, step::block,   list_keys},
    {"POST",   "keys",               "create_key",       scope::admin, step::block,   create_key},
    {"DELETE", "keys/*",             "revoke_key",       scope::admin, step::block,   revoke_key},
    {"GET",    "recovery",           "list_recovery",    scope::admin, step::block,   list_recovery},
    {"GET",    "recovery/*",         "show_recovery",    scope::admin, step::block,   show_recovery},
    {"POST",   "recovery/*/retry",   "retry_recovery",   scope::admin, step::block,   retry_recovery},
    {"POST",   "recovery/*/abandon", "abandon_recovery", scope::admin, step::block,   abandon_recovery},
    // clang-format on
});

/// What stands for the pattern's `*`, if the path matches.
std::optional<std::string_view> match_pattern(std::string_view pattern, std::string_view path) {
  const std::size_t star = pattern.find('*');
  if (star == std::string_view::npos)
    return path == pattern ? std::optional<std::string_view>("") : std::nullopt;
  if (path.size() < pattern.size() || !path.starts_with(pattern.substr(0, star)) ||
      !path.ends_with(pattern.substr(star + 1)))
    return std::nullopt;
  const std::string_view subject = path.substr(star, path.size() - pattern.size() + 1);
  if (pattern != "tenants/*" && subject.find('/') != std::string_view::npos) return std::nullopt;
  return subject;
}

/// One request, from its routing to its answer.
struct api_request {
  invocation call;
  /// Null if there is none for the method and the path.
  const endpoint* target = nullptr;
  /// The other methods of the path.
  std::string allowed;

  explicit api_request(http::request request) : call{.request = std::move(request)} {
    std::string_view path = call.request.path;
    path.remove_prefix(std::min(path.size(), root.size()));
    for (const endpoint& each : endpoints) {
      const auto subject = match_pattern(each.pattern, path);
      if (!subject) continue;
      call.subject = *subject;
      if (each.method == call.request.method) target = &each;
      allowed.append(allowed.empty() ? "" : ", ").append(each.method);
    }
  }

  http::response unrouted() const {
    if (allowed.empty())
      return http::problem({.code = errc::not_found,
                            .message = "The API has no such path. See /api/v1/openapi.json."});
    auto answer =
        http::problem(http::fault::method_not_allowed, "This path takes " + allowed + ".");
    answer.headers.emplace_back("Allow", allowed);
    return answer;
  }

  void authorize(principal who) {
    call.who = std::move(who);
    if (target->needs) require_scope(call.who, *target->needs, call.request.from);
  }

  http::response finish(result<http::response> outcome) const {
    http::response answer = outcome ? std::move(outcome).value() : http::problem(outcome.error());
    answer.headers.emplace_back("Cache-Control", "no-store");
    if (target->pattern.starts_with("uploads/") || target->pattern.starts_with("recovery/"))
      answer.upload = upload_id::parse(call.subject).value_or(upload_id{});
    return answer;
  }
};

struct api_server {
  const node& actors;
  backend stores;
  std::function<void(const audit_record&)> audit;
};

/// Takes a request through admission and, if it blocks, through a worker.
class api_exchange : public std::enable_shared_from_this<api_exchange> {
 public:
  api_exchange(std::shared_ptr<const api_server> server, api_request asked, http::responder respond)
      : server_(std::move(server)), asked_(std::move(asked)), respond_(std::move(respond)) {}

  void start() { ask(authenticate{asked_.call.request.from}, &api_exchange::admitted); }

 private:
  /// An error of admission, or one that `then` throws, is the answer.
  template <class Request, class Value>
  void ask(Request message, void (api_exchange::*then)(Value)) {
    berth::call(server_->actors.admission(), std::move(message),
                [self = shared_from_this(), then](result<Value> answer) {
                  const auto went =
                      catch_failure([&] { (*self.*then)(std::move(answer).value()); });
                  if (!went) self->reply(went.error());
                });
  }

  void admitted(principal who) {
    asked_.authorize(std::move(who));
    const invocation& call = asked_.call;
    switch (asked_.target->next) {
      case step::answer:
        return operate();
      case step::inspect:
        return ask(inspect_upload{call.request.from, upload_named(call.subject)},
                   &api_exchange::inspected);
      case step::cancel:
        return ask(cancel_upload{call.request.from, upload_named(call.subject)},
                   &api_exchange::cancelled);
      case step::block:
        return server_->actors.run_blocking([self = shared_from_this()] { self->operate(); },
                                            [self = shared_from_this()](const result<>& went) {
                                              if (!went) self->reply(went.error());
                                            });
    }
  }

  void inspected(snapshot row) {
    asked_.call.row = std::move(row);
    operate();
  }

  void cancelled(done /*nothing*/) { operate(); }

  void operate() {
    invocation& call = asked_.call;
    http::response answer = asked_.target->operation(server_->stores, call);
    if (call.request.method != "GET")
      server_->audit({call.request.id, asked_.target->name, call.subject, call.who.name});
    reply(std::move(answer));
  }

  void reply(result<http::response> outcome) { respond_(asked_.finish(std::move(outcome))); }

  std::shared_ptr<const api_server> server_;
  api_request asked_;
  http::responder respond_;
};

/// What admission does for `inspect_upload` and `cancel_upload`, but for the hooks.
void admit_directly(const backend& stores, step next, invocation& call) {
  call.row = stores.metadata.find(upload_named(call.subject));
  if (!call.row || !call.who.sees(*call.row)) no_such_upload();
  if (next == step::inspect) {
    if (!call.who.has(scope::upload) && !call.who.has(scope::list))
      require_scope(call.who, scope::read, call.request.from);
    return;
  }
  require_scope(call.who, scope::remove, call.request.from);
  // The claim lapses at once, since this process removes no content.
  apply_rule(stores, call.row->id,
             [](upload& row, timestamp now) { rules::terminate(row, now, {.lease = {}}); });
}

}  // namespace

void require_scope(const principal& who, scope needed, const caller& from) {
  if (who.has(needed)) return;
  const std::string message = "This needs a key with the scope " +
                              names_of_scopes(static_cast<std::uint8_t>(needed)).front() + ".";
  fail(from.credential.empty() ? errc::unauthenticated : errc::forbidden, message);
}

http::route make_route(const node& actors, backend stores,
                       std::function<void(const audit_record&)> audit) {
  auto server =
      std::make_shared<const api_server>(api_server{actors, std::move(stores), std::move(audit)});
  return {.path = std::string(root),
          .handle = [server](http::request request, http::responder respond) {
            api_request asked(std::move(request));
            if (asked.target == nullptr) return respond(asked.unrouted());
            std::make_shared<api_exchange>(server, std::move(asked), std::move(respond))->start();
          }};
}

http::response answer_directly(const backend& stores, const principal& who, http::request request) {
  api_request asked(std::move(request));
  if (asked.target == nullptr) return asked.unrouted();
  return asked.finish(catch_failure([&] {
    asked.authorize(who);
    const step next = asked.target->next;
    if (next == step::inspect || next == step::cancel) admit_directly(stores, next, asked.call);
    return asked.target->operation(stores, asked.call);
  }));
}

}  // namespace berth::admin
