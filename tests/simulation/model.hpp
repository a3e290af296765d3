#pragma once

// The reference model. It learns what clients send and are told, what is committed, and what is
// done to the disk, and holds these against the contract. It shares no rule with the server.

#include <deque>
#include <map>
#include <set>
#include <string>

#include "messages/event.hpp"
#include "tests/simulation/journal.hpp"
#include "tests/simulation/plan.hpp"
#include "tests/support/simulated_cluster.hpp"

namespace berth::testing {

/// What the holder of one token has sent.
struct modelled_writer {
  std::uint64_t start = 0;
  std::string sent;
  bool has_checksum = false;
  /// It has ended its request with the right checksum.
  bool vouched = false;
};

struct modelled_upload {
  /// As last committed.
  snapshot row;
  /// The bytes before its offset, as the writers sent them.
  std::string content;
  std::map<fencing_token, modelled_writer> writers;
  /// The process whose commit issued the row's token.
  process_id holder = process_id::none;
  /// Tokens up to this one had been given out before a probe that has been answered.
  fencing_token fenced{};
  std::set<upload_state> visited;
  timestamp last_byte_at{};
  /// Events that are committed and not yet delivered.
  std::deque<event_kind> events;

  bool announced = false;  ///< A client was told that it exists.
  bool approved = false;
  bool refused = false;
  bool cancel_asked = false;
  bool abandoned = false;
  bool damaged = false;
  /// A segment whose length was changed between two writers.
  std::optional<segment> misfit;
  /// The row's token when its source was first renamed.
  std::optional<fencing_token> published_under;

  bool was(upload_state state) const { return visited.contains(state); }
  bool was_complete() const { return was(upload_state::ready) || was(upload_state::held); }
  bool is_over() const { return has_ended(*row) || row->state == upload_state::conflict; }
};

/// What held when a request was sent. Its answer must be true of some moment since.
struct request_start {
  snapshot row;
  /// The highest token that a client had been given.
  fencing_token granted{};
  std::size_t peaks = 0;
};

class model {
 public:
  model(simulated_cluster& cluster, const plan& chosen, journal& log)
      : cluster_(cluster), plan_(chosen), log_(log) {}

  std::map<upload_id, modelled_upload>& uploads() { return uploads_; }
  modelled_upload& at(const upload_id& id) { return uploads_.at(id); }

  // The stores: model.cpp.

  void before_commit(process_id author, const upload_id& id);
  /// Gives the uploads that entered a new state.
  std::vector<snapshot> after_commit();
  void before_disk_call(disk_call call, const std::string& path);
  void after_power_cut();
  void before_start();
  void after_start();
  /// Until the next start, a file that is in the journal may show other content.
  void note_lost_pages() { awaits_replay_ = true; }
  /// Whether a power cut would leave the upload's whole content in the journal.
  bool is_in_journal(const modelled_upload& known) const;
  void examined(const upload& row, const std::string& content);
  void delivered(const std::string& event_id, event_kind kind, const upload_id& id);

  /// Names what is still unfinished or leaked in the stores (C12), or is empty.
  std::string_view unrest();

  // The clients: model_answers.cpp.

  request_start before_request(const upload_id& id = {}) const;
  void created(const create_upload& request, const request_start& start,
               const result<opened>& answer);
  void acquired(const request_start& start, const write_intent& intent,
                const result<opened>& answer);
  void probed(const request_start& start, const result<snapshot>& answer);
  void renewed(const request_start& start, fencing_token token, const result<snapshot>& answer);
  void released(const request_start& start, const release_writer& request,
                const result<snapshot>& answer);
  void downloaded(const request_start& start, const result<std::string>& answer);
  void cancelled(const request_start& start, const result<>& answer);

 private:
  struct tenant_usage {
    std::string tenant;
    usage used;
  };

  void check_transition(modelled_upload& known, const upload& before, const upload& after);
  void check_author(const modelled_upload& known, const upload& before, const upload& after);
  void check_progress(modelled_upload& known, const upload& before, const upload& after);
  void check_verdict(const modelled_upload& known, const upload& before, const upload& after);
  void check_storage(const modelled_upload& known);
  void check_all_storage();
  void check_quota(const std::string& tenant, const usage& before, const usage& peak);
  void check_answer(const request_start& start, const result<snapshot>& answer);
  void check_offset(const request_start& start, const upload& told);
  void check_error(const request_start& start, const error& cause);
  void check_quota_refusal(const create_upload& request, const request_start& start);
  void grant(const opened& answer, const write_intent& intent);
  bool follow(modelled_upload& known, const snapshot& after);
  bool is_damaged(const modelled_upload& known) const;
  usage usage_by(const std::string& tenant) const;

  simulated_cluster& cluster_;
  const plan& plan_;
  journal& log_;
  std::map<upload_id, modelled_upload> uploads_;
  std::set<upload_id> changing_;
  process_id author_ = process_id::none;
  /// The metadata of creations that were denied. Each request has its own.
  std::set<std::string> denied_;
  std::set<std::string> delivered_;
  /// For each commit that concerned a tenant, the most that it can have used meanwhile.
  std::vector<tenant_usage> peaks_;
  bool awaits_replay_ = false;
  /// While a single node starts: the uploads that had ended before.
  std::set<upload_id> ended_before_start_;
};

}  // namespace berth::testing
