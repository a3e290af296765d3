#include <caf/after.hpp>
#include <optional>

#include "berth/client.hpp"

namespace berth::client {

failure failure::from(const caf::error& cause) {
  const auto& context = cause.context();
  if (cause.category() == caf::atom("berth") && context.match_elements<std::string, std::string>())
    return {static_cast<remote::fault>(cause.code()), context.get_as<std::string>(0),
            context.get_as<std::string>(1)};
  return {remote::fault::unavailable, "unavailable", "The connection to the server was lost."};
}

session::session(connection& server)
    : server_(server),
      gateway_(caf::actor_cast<remote::gateway_with_owners>(server.gateway())),
      self_(server.system()) {
  self_->monitor(gateway_);
}

session::~session() {
  self_->demonitor(gateway_.address());
}

remote::lease session::create(remote::create request, const std::string& owner) {
  if (owner.empty()) return call(std::move(request));
  if (!server_.knows_owners())
    throw failure(remote::fault::invalid_request, "invalid-request",
                  "The server is too old to record an owner.");
  return call(remote::create_for{std::move(request), owner});
}

session::any_message session::next(clock::time_point deadline) {
  any_message received;
  std::optional<caf::error> cause;
  auto late = [&] {
    cause = make_error(remote::fault::unavailable, "unavailable", "The server did not answer.");
  };
  self_->receive([&](remote::status& answer) { received = std::move(answer); },
                 [&](remote::lease& answer) { received = std::move(answer); },
                 [&](remote::credit& answer) { received = answer; },
                 [&](remote::content& answer) { received = std::move(answer); },
                 [&](remote::cancelled& answer) { received = std::move(answer); },
                 [&](remote::state_change& news) { received = std::move(news); },
                 [&](remote::subscription_lost& news) { cause = std::move(news.reason); },
                 [&](caf::error& answer) { cause = std::move(answer); },
                 [&](caf::down_msg& news) { cause = std::move(news.reason); },
                 caf::after(std::max(deadline - clock::now(), clock::duration{})) >> late);
  if (cause) throw failure::from(*cause);
  if (!std::holds_alternative<remote::state_change>(received)) --unanswered_;
  return received;
}

}  // namespace berth::client
