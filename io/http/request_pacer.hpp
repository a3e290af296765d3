#pragma once

#include <boost/core/noncopyable.hpp>
#include <boost/intrusive/list.hpp>
#include <map>
#include <mutex>

#include "io/http/waiter.hpp"

namespace berth::http {

/// Limits how many upload requests the server works on at once, for all event loops together.
///
/// Working on a request takes about twice as much memory as waiting for its client. If thousands of
/// clients send at the same moment, their bytes therefore stay in the sockets until it is their
/// turn. Each sender has its own turns, and a turn that lasts long stops counting, so requests that
/// wait for a slow store or check do not keep the others from being served (C14).
class request_pacer : boost::noncopyable {
  struct line;

 public:
  static constexpr std::size_t turns_per_loop = 256;
  static constexpr std::chrono::milliseconds longest_turn{250};

  /// One request's entry. Only the request's own thread may call it.
  class turn : public boost::intrusive::list_base_hook<>, boost::noncopyable {
   public:
    turn(request_pacer& pacer, waiter& request) : pacer_(pacer), request_(request) {}
    // NOLINTNEXTLINE(bugprone-exception-escape): only a failed allocation throws.
    ~turn() { end(); }

    /// Returns whether the request has its turn. If not, it stands in line, and its waiter is woken
    /// when the turn comes. Only such calls notice turns that have lasted too long, so the request
    /// must ask again after `longest_turn`.
    bool take(std::size_t sender, deadline now);
    /// Gives up the turn, or the place in line.
    void end();

   private:
    friend request_pacer;

    request_pacer& pacer_;
    waiter& request_;
    /// Null unless this entry is in one of the line's lists.
    line* line_ = nullptr;
    deadline began_at_;
    bool is_granted_ = false;
    /// Unlike the members above, this needs no lock.
    bool has_asked_ = false;
  };

  explicit request_pacer(std::size_t turns_per_sender) : turns_per_sender_(turns_per_sender) {}

 private:
  /// Both lists have their oldest entry first.
  struct line {
    std::size_t sender = 0;
    boost::intrusive::list<turn> running;
    boost::intrusive::list<turn> waiting;
  };

  void advance(line& own, deadline now, const turn& caller);

  const std::size_t turns_per_sender_;
  std::mutex mutex_;
  /// Only the senders that have an entry.
  std::map<std::size_t, line> lines_;
};

}  // namespace berth::http
