#include "io/telemetry/health.hpp"

#include "actors/environment.hpp"
#include "persistence/metadata/database.hpp"

namespace berth::telemetry {
namespace {

/// An answer is reused for this long, since anyone may ask and must not be able to overload the
/// stores.
constexpr duration readiness_reuse{250};

http::response health_answer(std::string word) {
  return {.content_type = "text/plain; charset=utf-8",
          .headers = {{"Cache-Control", "no-store"}},
          .body = std::move(word) + '\n'};
}

http::response try_stores(const environment& env, sql::database& database) {
  database.write([](sql::connection& connection) { connection.now(); });
  if (env.content.store_id() != env.metadata.store_id())
    fail(errc::wrong_store, "The storage is missing, or belongs to another database.");
  env.content.expect_writable();
  return health_answer("ready");
}

}  // namespace

http::route liveness_route() {
  return http::read_only_route(
      "/healthz", [](const http::request& /*request*/, const http::responder& respond) {
        respond(health_answer("ok"));
      });
}

readiness::readiness(const node& actors, const environment& env, sql::database& database)
    : answer_(actors, readiness_reuse, [&env, &database] { return try_stores(env, database); }) {}

http::route readiness::route() {
  return http::read_only_route(
      "/readyz", [this](const http::request& /*request*/, const http::responder& respond) {
        if (draining_) fail(errc::draining, "The server is shutting down.");
        answer_.ask(respond);
      });
}

}  // namespace berth::telemetry
