#include "io/admin/api/route.hpp"

#include "actors/node.hpp"
#include "actors/runtime/call.hpp"
#include "io/admin/api/endpoints.hpp"
#include "io/admin/api/input.hpp"
#include "io/admin/documents.hpp"
#include "io/http/problem.hpp"

namespace berth::admin {
namespace {

/// If the path matches, returns the text in place of `*`. Only a tenant's name may hold a slash.
std::optional<std::string_view> match_pattern(std::string_view pattern, std::string_view path) {
  const std::size_t star = pattern.find('*');
  if (star == std::string_view::npos)
    return path == pattern ? std::optional<std::string_view>("") : std::nullopt;
  if (path.size() < pattern.size() || !path.starts_with(pattern.substr(0, star)) ||
      !path.ends_with(pattern.substr(star + 1)))
    return std::nullopt;
  const std::string_view subject = path.substr(star, path.size() - pattern.size() + 1);
  if (pattern != "tenants/*" && subject.contains('/')) return std::nullopt;
  return subject;
}

class api_exchange : public std::enable_shared_from_this<api_exchange> {
 public:
  api_exchange(const node& actors, const backend& stores, void (*audit)(const audit_record&),
               http::request request, http::responder respond)
      : actors_(actors),
        audit_(audit),
        request_(std::move(request)),
        respond_(std::move(respond)),
        call_{.stores = stores, .uploads_url = request_.uploads_url} {}

  void start() {
    if (std::apply([this](const auto&... each) { return (start_at(each) || ...); }, endpoints))
      return;
    if (other_methods_.empty())
      return respond_(
          http::problem({.code = errc::not_found,
                         .message = "The API has no such path. See /api/v1/openapi.json."}));
    auto answer =
        http::problem(http::fault::method_not_allowed, "This path takes " + other_methods_ + ".");
    answer.headers.emplace_back("Allow", other_methods_);
    respond_(std::move(answer));
  }

 private:
  /// Starts to serve the request if it is for this endpoint, and returns whether it is.
  template <class Operation>
  bool start_at(const endpoint<Operation>& target) {
    const std::string_view path = request_.path;
    const auto subject =
        match_pattern(target.path, path.substr(std::min(path.size(), api_root.size())));
    if (!subject) return false;
    if (target.method != request_.method) {
      other_methods_.append(other_methods_.empty() ? "" : ", ").append(target.method);
      return false;
    }
    name_ = target.name;
    status_ = target.status;
    call_.subject = *subject;
    if (target.path.starts_with("uploads/") || target.path.starts_with("recovery/"))
      upload_ = upload_id::parse(*subject).value_or(upload_id{});
    ask<principal>(authenticate{request_.from}, [this](principal who) {
      call_.who = std::move(who);
      Operation operation;
      if constexpr (has_subject<Operation>) operation.subject = call_.subject;
      serve(std::move(operation));
    });
    return true;
  }

  template <class Operation>
  void serve(Operation operation) {
    expect_may(call_.who, Operation::needs, request_.from);
    actors_.run_management(
        [self = shared_from_this(), operation]() mutable {
          if constexpr (has_parameters<Operation>) read_parameters(self->request_, operation);
          self->succeed(perform(operation, self->call_));
        },
        [self = shared_from_this()](const result<>& outcome) { self->report_failure(outcome); },
        call_.who.tenant);
  }

  /// Answers at once, without a worker, since this operation reads no store.
  void serve(show_identity operation) { succeed(perform(operation, call_)); }

  // A server leaves these two to admission, which treats them like the same requests over tus.
  void serve(const show_upload& operation) {
    ask<snapshot>(inspect_upload{request_.from, upload_named(operation.subject)},
                  [this](const snapshot& row) { succeed(upload_document(*row, call_.who)); });
  }
  void serve(const delete_upload& operation) {
    ask<done>(cancel_upload{request_.from, upload_named(operation.subject)},
              [this](done /*nothing*/) { succeed({}); });
  }

  /// Sends a message to admission. Its error, or one that `then` throws, answers the request.
  template <class Value>
  void ask(auto message, std::function<void(Value)> then) {
    call(actors_.admission(), std::move(message),
         [self = shared_from_this(), then = std::move(then)](result<Value> answer) {
           self->report_failure(catch_failure([&] { then(std::move(answer).value()); }));
         });
  }

  void succeed(const json& document) {
    if (request_.method != "GET") audit_({request_.id, name_, call_.subject, call_.who.name});
    if (document.is_null()) return reply({.status = status_});
    reply({.status = status_, .content_type = "application/json", .body = to_text(document)});
  }

  void report_failure(const result<>& outcome) {
    if (!outcome) reply(http::problem(outcome.error()));
  }

  void reply(http::response answer) {
    answer.headers.emplace_back("Cache-Control", "no-store");
    answer.upload = upload_;
    respond_(std::move(answer));
  }

  const node& actors_;
  void (*audit_)(const audit_record&);
  http::request request_;
  http::responder respond_;
  invocation call_;
  /// The methods of the endpoints whose path matches, for the `Allow` header.
  std::string other_methods_;
  /// The name and the success status of the endpoint that matches.
  std::string_view name_;
  unsigned status_ = 0;
  /// The upload that the request is about, for the request log.
  upload_id upload_;
};

}  // namespace

http::route api_route(const node& actors, const backend& stores,
                      void (*audit)(const audit_record&)) {
  return {.path = std::string(api_root),
          .handle = [&actors, &stores, audit](http::request request, http::responder respond) {
            std::make_shared<api_exchange>(actors, stores, audit, std::move(request),
                                           std::move(respond))
                ->start();
          }};
}

}  // namespace berth::admin
