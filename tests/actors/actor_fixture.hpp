#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/runtime/call.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/simulated_cluster.hpp"

namespace berth::testing {

using std::chrono::seconds;

/// Is filled when the answer comes.
template <class Answer>
using future_answer = std::shared_ptr<std::optional<Answer>>;

/// A cluster with short lifetimes, and a client of the tenant "acme". Each test that uses it runs
/// under several schedules.
class actor_fixture : public simulated_cluster {
 public:
  actor_fixture();

  /// The node that requests go to. One is started if there is none, or if it has crashed.
  simulated_node& server();
  /// Starts another node, and sends requests there from now on.
  simulated_node& switch_node();

  /// Sends a request, and runs nothing.
  template <class Handle, class Request>
  auto send(const Handle& receiver, Request request) {
    using answer_type = answer_to<Handle, Request>;
    auto slot = std::make_shared<std::optional<answer_type>>();
    call(receiver, std::move(request), [slot](answer_type answer) { *slot = std::move(answer); });
    return slot;
  }

  template <class Request>
  auto send(Request request) {
    return send(server().running().admission(), std::move(request));
  }

  /// Runs until the answer has come.
  template <class Answer>
  Answer await(const future_answer<Answer>& slot) {
    run_until([&] { return slot->has_value(); });
    return slot->value();
  }

  template <class... Arguments>
  auto ask(Arguments... arguments) {
    return await(send(std::move(arguments)...));
  }

  /// Fails the test if that takes ten simulated minutes.
  void run_until(const std::function<bool()>& holds);
  void run_until(const upload_id& id, upload_state state);

  upload_id create(std::optional<std::uint64_t> length, upload_kind kind = upload_kind::plain);
  result<opened> acquire(const upload_id& id);
  result<> append(const opened& lease, std::string content);
  /// Makes what was appended durable, and keeps the lease.
  result<snapshot> renew(const opened& lease);
  result<snapshot> release(const opened& lease);
  /// One whole request with bytes.
  result<snapshot> patch(const upload_id& id, std::string content);
  result<snapshot> head(const upload_id& id);
  result<> cancel(const upload_id& id);
  result<std::string> fetch(const upload_id& id);

  /// As committed.
  upload row(const upload_id& id) const;
  /// The upload's history, without times and details.
  std::vector<std::string> history(const upload_id& id) const;
  usage used() const;
  std::size_t row_count() const;
  /// The paths of all staged and published files.
  std::vector<std::string> content_files() const;
  std::string last_segment(const upload_id& id) const;

  /// Gives the next call of this kind its fate, after `meanwhile` has run.
  void on_next(disk_call call, disk_fate fate, std::function<void()> meanwhile = {});

  const caller acme{.credential = "acme"};
  /// How often each probe was noted.
  std::map<probe, int> noted;
  /// The fate of every commit, or of the next one only, while it is not `succeeds`.
  database_fate all_commits = database_fate::succeeds;
  database_fate next_commit = database_fate::succeeds;

 private:
  simulated_node* server_ = nullptr;
};

/// The name of a result's error, or "ok". It reads better in a failed assertion than a number.
template <class T>
std::string outcome_of(const result<T>& answer) {
  return answer ? "ok" : std::string(name_of(answer.error().code));
}

}  // namespace berth::testing
