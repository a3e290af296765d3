#pragma once

#include <deque>
#include <vector>

#include "actors/runtime/call.hpp"
#include "tests/simulation/script.hpp"
#include "tests/simulation/world.hpp"

namespace berth::testing {

/// One upload that a client wants to see through.
struct client_job {
  std::string tenant;
  upload_kind kind = upload_kind::plain;
  std::string content;
  /// It awaits each append and renews its lease, where a tus client streams and probes.
  bool speaks_actors = false;
  bool defers_length = false;
  std::string digest;
  std::string idempotency_key;
  std::vector<upload_id> parts;

  std::optional<upload_id> id;
  /// Where to go on, if the client believes that it knows.
  std::optional<std::uint64_t> offset;
  /// It has succeeded, or has had a refusal that no retry can cure.
  bool is_over = false;
};

/// Clients that retry until they have a final answer, and others that get in their way. Every
/// request may go to another node, and every answer goes to the model.
class clients {
 public:
  explicit clients(world& shared);

  /// Every client is done, and every request has had its answer.
  bool are_done() const;
  bool is_request_hanging() const { return *unanswered_ > 0; }

 private:
  /// A writer, and the node that gave it.
  struct lease {
    simulated_node* node = nullptr;
    opened granted;
    write_intent intent;
  };

  // The clients that upload, in clients.cpp.
  script upload_one(client_job job);
  script concatenate(std::string tenant);
  script create(client_job& job, bool with_bytes);
  script finish(client_job& job);
  script find_offset(client_job& job);
  script resume(client_job& job);
  script send(client_job& job, lease held);
  std::string invent_content(std::size_t size, char first_letter);
  client_job invent_job(const std::string& tenant, upload_kind kind);
  write_intent invent_intent(const client_job& job, std::uint64_t offset);
  void learn(client_job& job, const result<snapshot>& answer);

  // The clients that get in their way, in meddlers.cpp.
  script meddle();
  script fetch(std::string tenant, upload_id id);
  script cancel(std::string tenant, upload_id id);
  script compete(std::string tenant, upload_id id);
  script snoop(std::string tenant, upload_id id);

  nap pause_for(duration longest) {
    return {world_.cluster.scheduler, world_.random.up_to(longest)};
  }

  /// The answer of a node that has died meanwhile is a broken connection.
  template <class Handle, class Request>
  awaited<answer_to<Handle, Request>> ask(simulated_node& node, const Handle& receiver,
                                          Request request) {
    using answer_type = answer_to<Handle, Request>;
    const awaited<answer_type> pending;
    seeded_scheduler& scheduler = world_.cluster.scheduler;
    const auto carry = [&node, &scheduler, pending, count = unanswered_](answer_type answer) {
      if (!node.is_alive()) answer = error{.code = errc::overloaded, .message = "Disconnected."};
      --*count;
      scheduler.post(process_id::none, [pending, answer] { pending.deliver(answer); });
    };
    ++*unanswered_;
    scheduler.run_as(node.process(), [&] { call(receiver, std::move(request), carry); });
    return pending;
  }

  template <class Request>
  auto ask(simulated_node& node, Request request) {
    return ask(node, node.running().admission(), std::move(request));
  }

  void trace_request(std::string_view what, const simulated_node& node, const upload_id& id);
  void trace_answer(std::string_view what, const result<snapshot>& answer);

  world& world_;
  std::shared_ptr<int> unanswered_ = std::make_shared<int>();
  std::uint64_t requests_ = 0;
  std::deque<script> scripts_;
};

/// The row of an answer, or its error.
result<snapshot> row_of(const result<opened>& answer);

}  // namespace berth::testing
