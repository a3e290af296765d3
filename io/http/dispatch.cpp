#include "io/http/dispatch.hpp"

#include "io/http/exchange.hpp"
#include "io/http/problem.hpp"
#include "io/http/text.hpp"
#include "io/http/uploads/endpoint.hpp"

namespace berth::http {
namespace {

/// How long a connection past the limit may take to ask, and be refused.
constexpr duration surplus_time = std::chrono::seconds{2};

/// Passes on one answer, or a 500 if a route drops its responder.
class pending_answer {
 public:
  explicit pending_answer(responder deliver) : deliver_(std::move(deliver)) {}
  // NOLINTNEXTLINE(bugprone-exception-escape): only a failed allocation throws.
  ~pending_answer() {
    if (!given_) give(problem({.code = errc::internal, .message = "The request got no answer."}));
  }
  pending_answer(const pending_answer&) = delete;
  pending_answer& operator=(const pending_answer&) = delete;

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

void run_route(const exchange& current, const route& mounted, std::string body, responder deliver) {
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
                    .uploads_url = base_url + current.home().settings.base_path,
                    .id = current.id()},
                   [pending](response answer) { pending->give(std::move(answer)); });
  } catch (...) {
    pending->give(current_problem());
  }
}

awaitable<void> serve_route(exchange& current, const route& mounted) {
  std::string body = co_await current.read_small_body(mounted.max_body_bytes);
  current.answer = co_await outcome_of<response>(current.link(), [&](responder deliver) {
    run_route(current, mounted, std::move(body), std::move(deliver));
  });
}

awaitable<void> serve_preflight(exchange& current) {
  current.route = "options";
  current.answer = preflight_answer(current.head());
  co_return;
}

/// A page from the server's own origin, such as the console, is always allowed.
void check_origin(const exchange& current) {
  const std::optional<std::string_view> origin = current.header("Origin");
  if (!origin || current.home().origins.allows(*origin)) return;
  // The public URL, or the scheme that this server sees, need not be the one that the page used.
  if (origin->ends_with("://" + std::string(current.header("Host").value_or("")))) return;
  const std::string own = current.base_url();
  if (*origin != std::string_view(own).substr(0, own.find('/', own.find("://") + 3)))
    refuse(fault::origin_not_allowed,
           "Pages from " + std::string(*origin) + " may not use this server.");
}

const route* find_route(const options& settings, std::string_view path) {
  // Uploads at the root leave the other routes their paths.
  if (settings.base_path != "/" && is_at_or_below(path, settings.base_path)) return nullptr;
  for (const route& mounted : settings.routes)
    if (is_at_or_below(path, mounted.path)) return &mounted;
  return nullptr;
}

awaitable<void> dispatch(exchange& current) {
  const options& settings = current.home().settings;
  const std::string_view path = current.path();
  const route* mounted = find_route(settings, path);
  const bool asks_server = path == "*" && current.head().method == "OPTIONS";
  const bool is_upload =
      mounted == nullptr && (is_at_or_below(path, settings.base_path) || asks_server);
  const upload_handler handle_upload = is_upload ? choose_upload_handler(current) : nullptr;
  if (mounted != nullptr) current.route = mounted->path;
  check_origin(current);
  if (is_preflight(current.head())) return serve_preflight(current);
  if (current.home().draining) throw failure(shutting_down());
  if (current.link().is_surplus)
    fail(errc::overloaded, "The server has too many connections. Try again.");
  if (is_upload) return handle_upload(current);
  if (mounted != nullptr) return serve_route(current, *mounted);
  fail(errc::not_found, "Nothing is here. Uploads are at " + settings.base_path + ".");
}

void answer_with_fault(exchange& current) {
  if (current.is_answered()) {
    current.answer.cause = current_problem().cause;
    return current.abandon();
  }
  if (current.head().method.empty()) {
    current.protocol_lines = tus_lines;
    current.recognize_unparsed_head();
  }
  current.answer = current_problem();
  adapt_offset_refusal(current);
}

}  // namespace

awaitable<void> serve_requests(connection& link) {
  const options& settings = link.home().settings;
  for (duration idle = link.is_surplus ? surplus_time : settings.header_timeout;;
       idle = settings.body_timeout) {
    exchange current(link);
    try {
      if (!co_await current.read_head(deadline_in(idle))) co_return;
      co_await dispatch(current);
    } catch (...) {
      answer_with_fault(current);
    }
    if (!current.is_answered()) co_await current.send_answer();
    current.record();
    if (current.is_abandoned()) co_return;
    if (!current.keeps_alive()) break;
  }
  co_await link.linger();
}

}  // namespace berth::http
