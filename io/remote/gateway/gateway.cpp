#include "io/remote/gateway/gateway.hpp"

#include <caf/io/middleman.hpp>
#include <caf/io/typed_broker.hpp>
#include <unordered_set>

#include <boost/core/noncopyable.hpp>
#include "base/event_loop.hpp"
#include "io/remote/gateway/leases.hpp"
#include "io/remote/gateway/shared_limit.hpp"
#include "io/remote/gateway/subscriptions.hpp"

namespace berth::remote {
namespace {

/// This is the only bound on requests whose tenant is not known yet.
constexpr std::size_t max_unanswered = 16'384;
constexpr std::size_t max_leases = 1024;
constexpr std::size_t max_subscriptions = 1024;
constexpr std::size_t max_reads = 32;
constexpr std::chrono::milliseconds poll_interval{250};

error too_many(const std::string& what) {
  return {.code = errc::overloaded, .message = "The actor port has too many " + what + "."};
}

/// What the gateway does for each request. A method that throws has not answered, so its caller
/// sends the error.
class gateway_state : boost::noncopyable {
 public:
  gateway_state(caf::scheduled_actor& self, const node& server, const port_options& options)
      : self_(self),
        server_(server),
        actors_(caf::actor_cast<caf::actor>(&self)),
        leases_(actors_, options.place),
        subscriptions_(server, actors_, *options.changes,
                       [&self](const caf::actor& to, caf::message news) {
                         caf_internals::send(to->ctrl(), std::move(news), {self.ctrl()});
                       }) {}

  ~gateway_state() { leases_.drop_silent_for(duration::zero()); }

  template <class Request>
  void handle(Request& request, client_reply reply) {
    // Without a sender there is nobody to answer, or to hold a lease.
    if (!reply.client()) return;
    auto begun = catch_failure([&] {
      if (actors_.unanswered() >= max_unanswered) throw failure(too_many("unanswered requests"));
      on(request, reply);
    });
    if (!begun) reply.refuse(begun.error());
  }

  void resume(relayed& message) { actors_.resume(message); }

  void tick(duration silence) {
    leases_.drop_silent_for(silence);
    subscriptions_.poll();
  }

  void client_gone(const caf::actor_addr& client) {
    watched_.erase(client);
    leases_.drop_held_by(client);
    subscriptions_.drop_held_by(client);
  }

 private:
  using slot = shared_limit::slot;

  void on(const create& request, client_reply& reply) {
    open(from_wire(request), request.key, reply);
  }

  void on(const create_for& request, client_reply& reply) {
    open(from_wire(request), request.key, reply);
  }

  void on(const acquire& request, client_reply& reply) {
    open(acquire_writer{{request.key}, upload_named(request.id), false}, request.key, reply);
  }

  void on(const take_over& request, client_reply& reply) {
    open(acquire_writer{{request.key}, upload_named(request.id), true}, request.key, reply);
  }

  void on(append& request, client_reply& reply) { leases_.on(request, reply); }
  void on(const renew& request, client_reply& reply) { leases_.on(request, reply); }
  void on(const release& request, client_reply& reply) { leases_.end(request, {}, reply); }

  void on(const finalize& request, client_reply& reply) {
    leases_.end(request, {.how = ending::last, .client_digest = digest_from_wire(request.sha256)},
                reply);
  }

  void on(const cancel& request, client_reply& reply) {
    actors_.ask(server_.admission(), cancel_upload{{request.key}, upload_named(request.id)},
                [reply, id = request.id](result<>& ended) mutable {
                  if (!ended) return reply.refuse(ended.error());
                  reply.deliver(cancelled{id});
                });
  }

  void on(const get_status& request, client_reply& reply) {
    actors_.ask(server_.admission(), inspect_upload{{request.key}, upload_named(request.id)},
                [reply](result<snapshot>& row) mutable { reply.deliver_status(row); });
  }

  void on(const subscribe& request, client_reply& reply) {
    ask_within(
        subscription_limit_, "subscriptions",
        inspect_upload{{request.key}, upload_named(request.id)}, reply,
        [this, key = request.key](const snapshot& row, client_reply& answer, const slot& own) {
          auto client = answer.client();
          answer.deliver_status(row);
          watch(client);
          subscriptions_.add(caf::actor_cast<caf::actor>(client), key, *row, own);
        });
  }

  void on(const read& request, client_reply& reply) {
    if (request.size > max_content_bytes) fail(errc::invalid_request, "A read is at most 1 MiB.");
    ask_within(read_limit_, "reads at once", open_download{{request.key}, upload_named(request.id)},
               reply,
               [this, request](const download& found, client_reply& answer, const slot& own) {
                 read_content(found, request, answer, own);
               });
  }

  void read_content(const download& found, const read& request, client_reply& reply,
                    const slot& own) {
    auto piece = std::make_shared<content>(content{.length = found.row->offset});
    auto offset = std::min(request.offset, piece->length);
    auto size = std::min(request.size, piece->length - offset);
    auto fill = [piece, reader = found.content, offset, size] {
      piece->bytes.resize(size);
      if (size > 0) piece->bytes.resize(reader->read(offset, piece->bytes));
    };
    auto then = actors_.expect<result<>>([piece, reply, own](auto& ran) mutable {
      if (!ran) return reply.refuse(ran.error());
      reply.count_sent(piece->bytes.size());
      reply.deliver(std::move(*piece));
    });
    server_.run_download(fill, std::move(then), found.row->tenant);
  }

  template <class Request>
  void open(Request asked, const std::string& key, client_reply& reply) {
    ask_within(lease_limit_, "leases", std::move(asked), reply,
               [this, key](const opened& upload, client_reply& answer, const slot& own) {
                 answer.name_upload(upload.row->id);
                 watch(answer.client());
                 answer.deliver(leases_.grant(upload, key, answer.client()->address(), own));
               });
  }

  /// Finds the caller's tenant, takes a slot of its share, and only then asks admission, so that a
  /// request beyond the limit changes nothing. It sends every error to the client. `then` gets
  /// admission's answer, the reply and the slot.
  template <class Request, class Then>
  void ask_within(shared_limit& limit, const char* what, Request asked, client_reply& reply,
                  Then then) {
    authenticate first{asked.from};
    actors_.ask(server_.admission(), std::move(first),
                [this, &limit, what, asked = std::move(asked), reply,
                 then](result<principal>& who) mutable {
                  if (!who) return reply.refuse(who.error());
                  const slot own = limit.try_take(who->tenant);
                  if (!own) return reply.refuse(too_many(what));
                  actors_.ask(server_.admission(), std::move(asked),
                              [reply, then, own](auto& answer) mutable {
                                if (!answer) return reply.refuse(answer.error());
                                then(answer.value(), reply, own);
                              });
                });
  }

  /// Has CAF report when the client goes away. If it has already gone, CAF reports that at once.
  void watch(const caf::strong_actor_ptr& client) {
    if (watched_.insert(client->address()).second) self_.monitor(client);
  }

  caf::scheduled_actor& self_;
  const node& server_;
  shared_limit lease_limit_{max_leases};
  shared_limit subscription_limit_{max_subscriptions};
  shared_limit read_limit_{max_reads};
  relay actors_;
  leases leases_;
  subscriptions subscriptions_;
  std::unordered_set<caf::actor_addr> watched_;
};

using inner_gateway =
    gateway_with_owners::extend<caf::reacts_to<relayed>, caf::reacts_to<caf::tick_atom>>;

/// The gateway is a CAF broker because brokers run on the network thread, so no message has to
/// change threads.
class gateway_actor final : public inner_gateway::broker_base {
 public:
  gateway_actor(caf::actor_config& config, const berth::node* server, const port_options* options)
      : inner_gateway::broker_base(config), server_(*server), options_(*options) {}

  behavior_type make_behavior() override {
    on_event_loop = true;  // This runs on the network thread, which serves every client.
    state_ = std::make_unique<gateway_state>(*this, server_, options_);
    set_down_handler([this](caf::down_msg& down) { state_->client_gone(down.source); });
    // By default a stray message is printed, and a stray error or exit message ends the actor.
    set_default_handler(caf::drop);
    set_error_handler([](caf::error&) {});
    set_exit_handler([](caf::exit_msg&) {});
    delayed_send(this, poll_interval, caf::tick_atom_v);
    return {handler<create, lease>("create"),
            handler<acquire, lease>("acquire"),
            handler<take_over, lease>("take_over"),
            handler<append, credit>("append"),
            handler<renew, status>("renew"),
            handler<release, status>("release"),
            handler<remote::finalize, status>("finalize"),
            handler<cancel, cancelled>("cancel"),
            handler<get_status, status>("get_status"),
            handler<read, content>("read"),
            handler<subscribe, status>("subscribe"),
            handler<create_for, lease>("create"),
            [this](relayed& message) { state_->resume(message); },
            [this](caf::tick_atom) {
              state_->tick(options_.silence);
              delayed_send(this, poll_interval, caf::tick_atom_v);
            }};
  }

  void on_exit() override { state_.reset(); }

 private:
  template <class Request, class Answer>
  std::function<caf::typed_response_promise<Answer>(Request&)> handler(std::string_view name) {
    return [this, name](Request& request) {
      auto promise = make_response_promise<Answer>();
      state_->handle(request, {promise, options_.observe, name, id_in(request)});
      return promise;
    };
  }

  static std::string id_in(const create&) { return {}; }
  static std::string id_in(const create_for&) { return {}; }
  static std::string id_in(const auto& request) { return request.id; }

  const berth::node& server_;
  port_options options_;
  std::unique_ptr<gateway_state> state_;
};

}  // namespace

gateway spawn_gateway(caf::actor_system& system, const node& server, const port_options& options) {
  caf::actor_config config(&system.middleman().backend());
  return system.spawn_class<gateway_actor, caf::no_spawn_options>(config, &server, &options);
}

}  // namespace berth::remote
