#include <caf/io/basp_broker.hpp>
#include <caf/io/middleman.hpp>
#include <caf/uri.hpp>
#include <set>

#include "berth/client.hpp"
#include "dial.hpp"

namespace berth::client {

connection::connection(options settings) : settings_(std::move(settings)), system_(configured()) {
  gateway();
}

connection::~connection() = default;

std::unique_ptr<session> connection::borrow_session() {
  if (std::scoped_lock lock(mutex_); connected_ && !idle_.empty()) {
    auto idle = std::move(idle_.back());
    idle_.pop_back();
    return idle;
  }
  return std::make_unique<session>(*this);
}

void connection::give_back(std::unique_ptr<session> idle) {
  std::scoped_lock lock(mutex_);
  if (idle->unanswered() == 0) idle_.push_back(std::move(idle));
}

caf::actor_system_config& connection::configured() {
  auto address = caf::make_uri(settings_.address);
  if (!address || address->scheme() != "actor" || address->authority().port == 0)
    refuse_options("'" + settings_.address + "' is not actor://HOST:PORT.");
  const auto& host = address->authority().host;
  const auto* name = caf::get_if<std::string>(&host);
  host_ = name != nullptr ? *name : to_string(caf::get<caf::ip_address>(host));
  port_ = address->authority().port;

  if (settings_.plain_loopback == !settings_.tls_directory.empty())
    refuse_options("Give either a directory of certificates or plain loopback for the actor port.");
  if (settings_.plain_loopback && !remote::is_loopback(host_))
    refuse_options(host_ + " is no loopback address, so it needs TLS.");

  remote::configure(config_);
  remote::use_one_thread(config_);
  return config_;
}

remote::gateway connection::gateway() {
  std::scoped_lock lock(mutex_);
  if (!connected_) {
    idle_.clear();
    gateway_ = connect();
    connected_ = true;
    gateway_->attach_functor([this] { connected_ = false; });
  }
  return gateway_;
}

remote::gateway connection::connect() {
  auto broker = system_.middleman().named_broker<caf::io::basp_broker>(caf::atom("BASP"));
  caf::strong_actor_ptr published;
  std::set<std::string> signatures;
  caf::scoped_actor self(system_);
  self->request(broker, settings_.connect_timeout, caf::connect_atom_v,
                dial(system_, settings_, host_, port_), port_)
      .receive(
          [&](const caf::node_id&, caf::strong_actor_ptr& found, std::set<std::string>& offered) {
            published = std::move(found);
            signatures = std::move(offered);
          },
          [](const caf::error&) {});
  if (!published) fail_handshake(settings_);
  if (!system_.assignable<remote::gateway>(signatures))
    refuse_options(settings_.address + " does not speak version 1 of berth's actor protocol.");
  knows_owners_ = system_.assignable<remote::gateway_with_owners>(signatures);
  return caf::actor_cast<remote::gateway>(published);
}

}  // namespace berth::client
