#include "io/http/dispatch.hpp"

#include <boost/core/noncopyable.hpp>
#include "io/http/problem.hpp"
#include "io/http/text.hpp"

namespace berth::http {
namespace {

/// Passes on one answer, or a 500 if a route drops its responder.
class pending_answer : boost::noncopyable {
 public:
  explicit pending_answer(responder deliver) : deliver_(std::move(deliver)) {}
  // NOLINTNEXTLINE(bugprone-exception-escape): only a failed allocation throws.
  ~pending_answer() {
    if (!given_) give(problem({.code = errc::internal, .message = "The request got no answer."}));
  }

  void give(response answer) {
    if (!given_.exchange(true)) deliver_(std::move(answer));
  }

 private:
  responder deliver_;
  std::atomic<bool> given_ = false;
};

bool is_at_or_below(std::string_view path, std::string_view mount) {
  if (!mount.ends_with('/')) return path == mount;
  return path.starts_with(mount) || path == mount.substr(0, mount.size() - 1);
}

void run_route(const stream& current, const route& mounted, std::string body, responder deliver) {
  const auto pending = std::make_shared<pending_answer>(std::move(deliver));
  try {
    const request_head& head = current.head();
    const std::string base_url = current.base_url();
    mounted.handle({.method = head.method == "HEAD" ? "GET" : head.method,
                    .path = percent_decode(current.path()),
                    .query = current.parameters(),
                    .headers = head.fields.list,
                    .body = std::move(body),
                    .from = current.who(),
                    .base_url = base_url,
                    .uploads_url = base_url + current.settings().base_path,
                    .id = current.id()},
                   [pending](response answer) { pending->give(std::move(answer)); });
  } catch (...) {
    pending->give(current_problem());
  }
}

task<> serve_route(stream& current, const route& mounted) {
  std::string body = co_await current.read_small_body(mounted.max_body_bytes);
  current.answer = co_await current.waiter().wait_for<response>(
      [&](responder deliver) { run_route(current, mounted, std::move(body), std::move(deliver)); });
}

task<> serve_preflight(stream& current) {
  current.route = "options";
  current.answer.status = 204;
  current.add_header("Access-Control-Allow-Methods",
                     "GET, HEAD, POST, PUT, PATCH, DELETE, OPTIONS");
  current.add_header("Access-Control-Max-Age", "86400");
  if (const auto asked = current.header("Access-Control-Request-Headers"))
    current.add_header("Access-Control-Allow-Headers", std::string(*asked));
  co_return;
}

/// Refuses a request from an origin that is not allowed. The server's own origin always is.
void check_origin(const stream& current) {
  const std::optional<std::string_view> origin = current.header("Origin");
  if (!origin || current.server().origins.allows(*origin)) return;
  // The public URL, or the scheme that this server sees, need not be the one that the page used.
  if (origin->ends_with("://" + std::string(current.header("Host").value_or("")))) return;
  const std::string own = current.base_url();
  if (*origin != std::string_view(own).substr(0, own.find('/', own.find("://") + 3)))
    refuse(fault::origin_not_allowed,
           "Pages from " + std::string(*origin) + " may not use this server.");
}

const route* find_route(const options& settings, std::string_view path) {
  // The base path wins over the routes, unless it is the root and would hide them all.
  if (settings.base_path != "/" && is_at_or_below(path, settings.base_path)) return nullptr;
  for (const route& mounted : settings.routes)
    if (is_at_or_below(path, mounted.path)) return &mounted;
  return nullptr;
}

/// Probes hold no file and wait for no body, so they are answered on the spare connections too.
bool is_probe(const stream& current, const route* mounted) {
  return mounted != nullptr && current.body_finished() &&
         (mounted->path == "/healthz" || mounted->path == "/readyz" || mounted->path == "/metrics");
}

}  // namespace

task<> dispatch(stream& current) {
  const options& settings = current.settings();
  const std::string_view path = current.path();
  const route* mounted = find_route(settings, path);
  const bool asks_server = path == "*" && current.head().method == "OPTIONS";
  const bool is_upload =
      mounted == nullptr && (is_at_or_below(path, settings.base_path) || asks_server);
  const handler handle_upload = is_upload ? settings.uploads->choose_handler(current) : nullptr;
  if (mounted != nullptr) current.route = mounted->path;
  check_origin(current);
  if (current.head().method == "OPTIONS" && current.header("Access-Control-Request-Method"))
    return serve_preflight(current);
  if (current.server().draining) throw failure(shutting_down());
  if (current.is_over_limit && !is_probe(current, mounted))
    fail(errc::overloaded, "The server has too many connections. Try again.");
  if (is_upload) return handle_upload(current);
  if (mounted != nullptr) return serve_route(current, *mounted);
  fail(errc::not_found, "Nothing is here. Uploads are at " + settings.base_path + ".");
}

void answer_with_fault(stream& current) {
  if (current.is_answered()) {
    current.answer.cause = current_problem().cause;
    return current.abort();
  }
  current.answer = current_problem();
  current.settings().uploads->adapt_refusal(current);
}

}  // namespace berth::http
