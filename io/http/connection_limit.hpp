#pragma once

#include <atomic>
#include <boost/core/noncopyable.hpp>
#include <boost/intrusive/list.hpp>
#include <mutex>

#include "io/http/waiter.hpp"

namespace berth::http {

/// Decides, for all event loops together, which requests may run and which connections must close.
///
/// A connection is idle whenever it has no request with a whole header. Idle connections never
/// cause a refusal: over the limit, the one that has been idle longest is evicted.
class connection_limit : boost::noncopyable {
 public:
  /// So many connections may be open beyond the limit, for probes, refusals and new arrivals.
  static constexpr std::size_t spare_connections = 64;

  /// One connection's entry. Only the thread that has the connection at the time may call it.
  class slot : public boost::intrusive::list_base_hook<>, boost::noncopyable {
   public:
    slot(connection_limit& limit, waiter& connection) : limit_(limit), connection_(connection) {}
    ~slot() { close(); }

    /// Counts the connection as idle from now on, be it new or at the end of a request.
    void become_idle();
    /// Returns false if as many requests are running as the limit allows. Cancels an eviction.
    bool begin_request();
    void close();
    /// Whether the connection must close now. Its waiter is woken when this becomes true.
    bool is_evicted() const { return is_evicted_; }

   private:
    friend connection_limit;

    void leave_counts();

    connection_limit& limit_;
    waiter& connection_;
    deadline idle_since_;
    bool is_kept_ = false;
    bool is_busy_ = false;
    std::atomic<bool> is_evicted_ = false;
  };

  explicit connection_limit(std::size_t max_connections) : max_connections_(max_connections) {}

  /// With so many connections open, accept no more until one has closed.
  std::size_t ceiling() const { return max_connections_ + spare_connections; }

 private:
  void make_room();

  const std::size_t max_connections_;
  std::mutex mutex_;
  /// The connections that are open and not evicted.
  std::size_t kept_ = 0;
  std::size_t busy_ = 0;
  /// The longest idle comes first.
  boost::intrusive::list<slot> idle_;
};

}  // namespace berth::http
