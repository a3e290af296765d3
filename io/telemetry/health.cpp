#include "io/telemetry/health.hpp"

#include "io/http/problem.hpp"

namespace berth::telemetry {
namespace {

http::response health_answer(std::string word) {
  return {.content_type = "text/plain; charset=utf-8",
          .headers = {{"Cache-Control", "no-store"}},
          .body = std::move(word) + '\n'};
}

http::response readiness_answer(const store_findings& found) {
  if (found.database && found.storage) return health_answer("ready");
  error cause = found.database ? found.storage.error() : found.database.error();
  if (!found.database && !found.storage) {
    cause.message += ' ' + found.storage.error().message;
    cause.detail += (cause.detail.empty() ? "" : "; ") + found.storage.error().detail;
  }
  return http::problem(cause);
}

}  // namespace

http::route liveness_route() {
  return http::read_only_route(
      "/healthz", [](const http::request& /*request*/, const http::responder& respond) {
        respond(health_answer("ok"));
      });
}

http::route readiness::route() {
  return http::read_only_route(
      "/readyz", [this](const http::request& /*request*/, const http::responder& respond) {
        if (draining_) fail(errc::draining, "The server is shutting down.");
        stores_.check([respond](const store_findings& found) { respond(readiness_answer(found)); });
      });
}

}  // namespace berth::telemetry
