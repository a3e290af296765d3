// A client process that end-to-end tests steer: a line of JSON in, a call, a line of JSON out.

#include <caf/openssl/manager.hpp>
#include <caf/openssl/remote_actor.hpp>
#include <iostream>
#include <nlohmann/json.hpp>
#include <optional>

#include "berth/client.hpp"

namespace {

using nlohmann::json;
namespace client = berth::client;
namespace remote = berth::remote;

json shown(const remote::status& upload) {
  return {{"id", upload.id},         {"state", upload.state},       {"offset", upload.offset},
          {"sha256", upload.sha256}, {"metadata", upload.metadata}, {"reason", upload.reason}};
}

json shown(const remote::lease& held) {
  auto all = shown(held.upload);
  all.update({{"token", held.token}, {"window", held.window}});
  return all;
}

json shown(const client::failure& thrown) {
  static const std::map<remote::fault, std::string> names{
      {remote::fault::invalid_request, "invalid_request"},
      {remote::fault::denied, "denied"},
      {remote::fault::not_found, "not_found"},
      {remote::fault::gone, "gone"},
      {remote::fault::not_ready, "not_ready"},
      {remote::fault::over_limit, "over_limit"},
      {remote::fault::lease_held, "lease_held"},
      {remote::fault::stale_token, "stale_token"},
      {remote::fault::conflict, "conflict"},
      {remote::fault::rejected, "rejected"},
      {remote::fault::verifying, "verifying"},
      {remote::fault::ambiguous_completion, "ambiguous_completion"},
      {remote::fault::unavailable, "unavailable"},
      {remote::fault::internal, "internal"}};
  return {{"fault", names.at(thrown.code())},
          {"problem", thrown.problem()},
          {"message", thrown.what()}};
}

json create(client::session& talk, const json& order) {
  remote::create request{.metadata = order.value("metadata", remote::metadata_pairs{}),
                         .sha256 = order.value("sha256", ""),
                         .with_lease = order.value("with_lease", true)};
  if (order.contains("length")) request.length = order["length"].get<std::uint64_t>();
  return shown(talk.call(request));
}

json upload(client::connection& server, const json& order) {
  // Tells the test when `pause_at` bytes are in, and waits for a line.
  auto pause_at = order.value("pause_at", UINT64_MAX);
  auto on_progress = [&](const std::string& id, std::uint64_t offset) {
    if (offset < pause_at) return;
    pause_at = UINT64_MAX;
    std::cout << json{{"id", id}, {"offset", offset}} << '\n' << std::flush;
    std::string line;
    std::getline(std::cin, line);
  };
  return shown(client::upload(server, order.value("file", ""),
                              {.resume = order.value("id", ""), .on_progress = on_progress}));
}

json upload_from_short_source(client::connection& server, const json& order) {
  client::source lying{10, [](std::uint64_t, std::size_t) { return std::string(); }};
  return shown(client::upload(server, lying, {.resume = order.value("id", "")}));
}

/// Uses nothing of the library but its messages.
json status_through_stock_caf(const json& order) {
  std::string tls = order.at("tls");
  caf::actor_system_config config;
  remote::configure(config);
  config.openssl_cafile = tls + "/ca.pem";
  config.openssl_certificate = tls + "/cert.pem";
  config.openssl_key = tls + "/key.pem";
  caf::actor_system system(config.load<caf::openssl::manager>());
  auto gateway = caf::openssl::remote_actor<remote::gateway>(system, "127.0.0.1",
                                                             order.at("port").get<std::uint16_t>());
  if (!gateway) throw client::failure::from(gateway.error());
  json answer;
  caf::scoped_actor self(system);
  self->request(*gateway, std::chrono::minutes{1},
                remote::get_status{{order.at("key"), order.at("id")}})
      .receive([&](const remote::status& upload) { answer = shown(upload); },
               [&](const caf::error& cause) { answer = shown(client::failure::from(cause)); });
  return answer;
}

json obey(client::connection& server, client::session& talk, const json& order) {
  std::string verb = order.at("verb");
  auto offset = order.value("offset", std::uint64_t{0});
  remote::about_upload about{{}, order.value("id", "")};
  remote::under_lease held{{}, about.id, order.value("token", std::uint64_t{0})};
  if (verb == "create") return create(talk, order);
  if (verb == "upload") return upload(server, order);
  if (verb == "upload_short") return upload_from_short_source(server, order);
  if (verb == "acquire") return shown(talk.call(remote::acquire{about}));
  if (verb == "take_over") return shown(talk.call(remote::take_over{about}));
  if (verb == "status") return shown(talk.call(remote::get_status{about}));
  if (verb == "subscribe") return shown(talk.call(remote::subscribe{about}));
  if (verb == "cancel") return {{"id", talk.call(remote::cancel{about}).id}};
  if (verb == "read") return {{"bytes", talk.call(remote::read{about, offset}).bytes}};
  if (verb == "renew") return shown(talk.call(remote::renew{held}));
  if (verb == "release") return shown(talk.call(remote::release{held}));
  if (verb == "finalize")
    return shown(talk.call(remote::finalize{held, order.value("sha256", "")}));
  if (verb == "append")
    return {{"offset", talk.call(remote::append{held, offset, order.at("bytes")}).offset}};
  auto change = talk.receive<remote::state_change>();
  return {{"state", change.state}, {"last", change.last}};
}

}  // namespace

int main() try {
  std::optional<client::connection> server;
  std::optional<client::session> talk;
  for (std::string line; std::getline(std::cin, line);) {
    auto order = json::parse(line);
    auto answer = json::object();
    try {
      if (order.at("verb") == "stock_status") {
        answer = status_through_stock_caf(order);
      } else if (talk) {
        answer = obey(*server, *talk, order);
      } else {
        talk.emplace(server.emplace(
            client::options{order.at("address"), order.at("key"), order.value("tls", ""),
                            order.value("plain", false),
                            std::chrono::milliseconds{order.value("timeout_ms", 60'000)}}));
      }
    } catch (const client::failure& thrown) {
      answer = shown(thrown);
    }
    std::cout << answer << '\n' << std::flush;
  }
} catch (const std::exception& thrown) {
  std::cerr << thrown.what() << '\n';
  return 1;
}
