#include "io/remote/gateway/relay.hpp"

#include <caf/send.hpp>
#include <mutex>

namespace berth::remote {

struct relay::inbox {
  std::mutex mutex;
  caf::actor gateway;
};

relay::relay(caf::actor gateway) : inbox_(std::make_shared<inbox>()) {
  inbox_->gateway = std::move(gateway);
}

relay::~relay() {
  std::scoped_lock lock(inbox_->mutex);
  inbox_->gateway = nullptr;
}

std::function<void(std::any)> relay::add_waiter(std::function<void(std::any&)> then) {
  waiting_.emplace(++tickets_, std::move(then));
  return [to = inbox_, ticket = tickets_](std::any answer) {
    std::scoped_lock lock(to->mutex);
    if (to->gateway) caf::anon_send(to->gateway, relayed{ticket, std::move(answer)});
  };
}

void relay::resume(relayed& message) {
  if (auto waiter = waiting_.extract(message.ticket)) waiter.mapped()(message.answer);
}

}  // namespace berth::remote
