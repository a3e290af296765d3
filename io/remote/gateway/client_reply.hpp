#pragma once

#include <caf/response_promise.hpp>
#include <chrono>
#include <string>

#include "base/result.hpp"
#include "io/remote/gateway/port.hpp"
#include "io/remote/gateway/translation.hpp"

namespace berth::remote {

/// The pending answer to one client's request. Sending it also reports the request to the port's
/// observer.
class client_reply {
 public:
  /// `observe` must outlive the reply. `id` is the upload's id as the client sent it.
  client_reply(caf::response_promise promise, const request_observer& observe,
               std::string_view request, std::string id)
      : promise_(std::move(promise)), observe_(&observe), request_(request), id_(std::move(id)) {}

  /// Null if the request had no sender.
  const caf::strong_actor_ptr& client() const { return promise_.source(); }

  void name_upload(const upload_id& id) { id_ = id.text(); }
  void count_received(std::uint64_t size) { bytes_received_ = size; }
  void count_sent(std::uint64_t size) { bytes_sent_ = size; }

  template <class Answer>
  void deliver(Answer answer) {
    record(nullptr);
    promise_.deliver(std::move(answer));
  }
  void refuse(const error& cause);
  void deliver_status(const result<snapshot>& row);

 private:
  void record(const error* cause) const;

  caf::response_promise promise_;
  const request_observer* observe_;
  std::string_view request_;
  std::string id_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::uint64_t bytes_received_ = 0;
  std::uint64_t bytes_sent_ = 0;
};

}  // namespace berth::remote
