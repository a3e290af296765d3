#pragma once

#include <chrono>
#include <map>

#include "io/remote/gateway/client_reply.hpp"
#include "io/remote/gateway/relay.hpp"
#include "io/remote/gateway/shared_limit.hpp"

namespace berth::remote {

/// Holds the writers that the gateway has opened for its clients. A client names its writer by the
/// upload's id and the fencing token. If a method throws `failure`, it has not answered the client,
/// so the caller must send the error.
class leases {
 public:
  leases(relay& actors, content_placer place) : actors_(actors), place_(std::move(place)) {}

  /// Returns the `lease` to send to the client. If `upload` came with a writer, this stores the
  /// writer and `slot` until the client actor `holder` ends the lease. Otherwise the window is
  /// zero.
  lease grant(const opened& upload, const std::string& key, const caf::actor_addr& holder,
              shared_limit::slot slot);

  void on(append& request, client_reply reply);
  void on(const renew& request, client_reply reply);
  void end(const under_lease& request, release_writer how, client_reply reply);

  // These two end leases. The uploads keep the bytes that had arrived.
  void drop_held_by(const caf::actor_addr& holder);
  void drop_silent_for(duration silence);

 private:
  using name = std::pair<std::string, std::uint64_t>;
  using clock = std::chrono::steady_clock;

  struct entry {
    writer_actor writer;
    std::string key;
    std::string tenant;
    caf::actor_addr holder;
    shared_limit::slot slot;
    std::uint64_t window = 0;
    std::uint64_t next_offset = 0;
    std::uint64_t unanswered_bytes = 0;
    clock::time_point heard_at;
    bool ending = false;
  };

  entry& find(const under_lease& request);
  void drop(const name& which, entry& held);
  void forget(const name& which);

  relay& actors_;
  content_placer place_;
  std::map<name, entry> held_;
  std::uint64_t granted_bytes_ = 0;
};

}  // namespace berth::remote
