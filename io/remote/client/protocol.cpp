#include "berth/protocol.hpp"

#include <arpa/inet.h>

#include <caf/actor_system_config.hpp>
#include <caf/io/middleman.hpp>

namespace berth::remote {
inline namespace v1 {

caf::error make_error(fault code, std::string problem, std::string message) {
  return {static_cast<std::uint8_t>(code), caf::atom("berth"),
          caf::make_message(std::move(problem), std::move(message))};
}

void configure(caf::actor_system_config& config) {
  config.add_message_type<status>("berth.v1.status")
      .add_message_type<lease>("berth.v1.lease")
      .add_message_type<credit>("berth.v1.credit")
      .add_message_type<content>("berth.v1.content")
      .add_message_type<cancelled>("berth.v1.cancelled")
      .add_message_type<state_change>("berth.v1.state_change")
      .add_message_type<subscription_lost>("berth.v1.subscription_lost")
      .add_message_type<create>("berth.v1.create")
      .add_message_type<create_for>("berth.v1.create_for")
      .add_message_type<acquire>("berth.v1.acquire")
      .add_message_type<take_over>("berth.v1.take_over")
      .add_message_type<append>("berth.v1.append")
      .add_message_type<renew>("berth.v1.renew")
      .add_message_type<release>("berth.v1.release")
      .add_message_type<finalize>("berth.v1.finalize")
      .add_message_type<cancel>("berth.v1.cancel")
      .add_message_type<get_status>("berth.v1.get_status")
      .add_message_type<read>("berth.v1.read")
      .add_message_type<subscribe>("berth.v1.subscribe");
  config.load<caf::io::middleman>();
  config.set("middleman.heartbeat-interval", caf::timespan{std::chrono::seconds{5}});
  config.set("middleman.connection-timeout", caf::timespan{std::chrono::seconds{30}});
}

void use_one_thread(caf::actor_system_config& config) {
  config.set("scheduler.policy", caf::atom("sharing"));
  config.set("scheduler.max-threads", 1);
  config.set("middleman.workers", 0);
}

bool is_loopback(const std::string& host) {
  in_addr v4{};
  in6_addr v6{};
  if (inet_pton(AF_INET, host.c_str(), &v4) == 1) return ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
  if (inet_pton(AF_INET6, host.c_str(), &v6) == 1) return IN6_IS_ADDR_LOOPBACK(&v6);
  return host == "localhost";
}

}  // namespace v1
}  // namespace berth::remote
