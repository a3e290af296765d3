#include "persistence/metadata/sql_store.hpp"

#include <algorithm>
#include <map>

#include "persistence/metadata/ledger.hpp"
#include "persistence/metadata/outbox.hpp"
#include "persistence/metadata/record.hpp"
#include "persistence/metadata/values.hpp"

namespace berth {
namespace {

/// One upload in the course of a batch. Null stands for no row.
struct locked_row {
  snapshot stored;
  /// The row after all changes so far, and after only those that also passed the limits.
  snapshot tentative;
  snapshot accepted;
  /// Set if the stored row cannot be read. Only changes to this upload fail because of it.
  std::optional<error> damage;
};

/// What a rule makes of a row, before any limit is looked at.
struct tentative_change {
  snapshot before;
  result<snapshot> after;
};

class change_batch {
 public:
  change_batch(sql::transaction& link, const store_options& options,
               std::optional<std::uint64_t> room)
      : link_(link), ledger_(options.quotas, room) {}

  std::vector<result<snapshot>> run(std::span<const change> changes) {
    lock_rows(changes);
    now_ = link_.now();
    // The rules run once before any tenant is locked, since only their results show which tenants
    // are concerned.
    std::vector<tentative_change> tentatives;
    tentatives.reserve(changes.size());
    for (const change& each : changes) {
      locked_row& row = rows_.at(each.id);
      tentatives.push_back(try_change(each, row, row.tentative));
      if (tentatives.back().after) row.tentative = tentatives.back().after.value();
    }
    load_expected();
    std::vector<result<snapshot>> outcomes;
    outcomes.reserve(changes.size());
    for (std::size_t i = 0; i < changes.size(); ++i)
      outcomes.push_back(judge(changes[i], tentatives[i]));
    write();
    return outcomes;
  }

 private:
  /// Locks the rows in order of id, so that two batches cannot deadlock.
  void lock_rows(std::span<const change> changes) {
    for (const change& each : changes) rows_.try_emplace(each.id);
    std::vector<sql::statement> queries;
    queries.reserve(rows_.size());
    for (const auto& [id, row] : rows_) queries.push_back(select_for_update(id));
    const std::vector<sql::rows> answers = link_.run_all(queries);
    auto answer = answers.begin();
    for (auto& [id, row] : rows_) {
      for (const sql::row& cells : *answer++) {
        const result<snapshot> found = catch_failure([&] { return read_upload(cells); });
        if (found)
          row.stored = row.tentative = row.accepted = found.value();
        else
          row.damage = found.error();
      }
    }
  }

  tentative_change try_change(const change& wanted, const locked_row& row, const snapshot& before) {
    if (row.damage) return {before, *row.damage};
    if (wanted.creates && before)
      return {before, error{errc::duplicate, "The upload's id is taken."}};
    if (!wanted.creates && !before)
      return {before, error{errc::not_found, "There is no such upload."}};
    result<snapshot> after = catch_failure([&] { return run_rule(wanted, before); });
    if (after) expect(before.get(), *after.value());
    return {before, std::move(after)};
  }

  /// Returns the row after the rule. That is the pointer `before` itself if nothing changed.
  snapshot run_rule(const change& wanted, const snapshot& before) const {
    auto after = before ? std::make_shared<upload>(*before) : std::make_shared<upload>();
    if (!before) after->id = wanted.id;
    wanted.rule(*after, now_);
    if (before && *after == *before) return before;
    if (before ? !has_same_terms(*before, *after) : after->id != wanted.id)
      fail(errc::internal, "A rule changed what is fixed at an upload's creation.");
    if (!before) sql::expect_tenant_name(after->tenant);
    return after;
  }

  void expect(const upload* before, const upload& after) {
    ledger_.expect(before, after);
    if (before != nullptr || after.idempotency_key.empty()) return;
    for (const std::string& owner : {after.owner, std::string()})
      if (std::string key = idempotency_column(after, owner); key_holders_.try_emplace(key).second)
        wanted_keys_.push_back(std::move(key));
  }

  /// Locks the tenants, then reads their usage and the rows that have the wanted idempotency keys.
  void load_expected() {
    ledger_.load(link_);
    if (wanted_keys_.empty()) return;
    std::vector<sql::statement> queries;
    queries.reserve(wanted_keys_.size());
    for (const std::string& key : wanted_keys_)
      queries.push_back({BERTH_SELECT_UPLOADS " WHERE idempotency = $1", {key}});
    const std::vector<sql::rows> answers = link_.run_all(queries);
    for (std::size_t i = 0; i < answers.size(); ++i)
      for (const sql::row& cells : answers[i]) key_holders_[wanted_keys_[i]] = read_upload(cells);
    wanted_keys_.clear();
  }

  result<snapshot> judge(const change& wanted, tentative_change& made) {
    locked_row& row = rows_.at(wanted.id);
    if (made.before != row.accepted) {  // An earlier change to this row was refused.
      made = try_change(wanted, row, row.accepted);
      load_expected();
    }
    if (!made.after || made.after.value() == made.before) return std::move(made.after);
    const snapshot& after = made.after.value();
    const bool takes_key = wanted.creates && !after->idempotency_key.empty();
    if (takes_key)
      if (snapshot holder = holder_of_key(*after)) return holder;
    const result<> charged =
        catch_failure([&] { ledger_.charge(made.before.get(), *after, wanted); });
    if (!charged) return charged.error();
    if (takes_key) key_holders_[idempotency_column(*after, after->owner)] = after;
    append_events(event_writes_, link_.wanted_events(), made.before.get(), *after, now_);
    return row.accepted = after;
  }

  snapshot holder_of_key(const upload& row) const {
    snapshot holder = key_holders_.at(idempotency_column(row, row.owner));
    if (!holder) holder = key_holders_.at(idempotency_column(row, ""));
    if (!holder) return nullptr;
    if (holder->owner != row.owner && (!holder->predates_owners || was_published(*holder)))
      return nullptr;
    if (const auto locked = rows_.find(holder->id);
        locked != rows_.end() && locked->second.accepted)
      holder = locked->second.accepted;
    return holder->idempotency_key == row.idempotency_key ? holder : nullptr;
  }

  /// Writes each row once, as its last change left it. Updates come before inserts, so that an
  /// idempotency key is freed before a new upload takes it.
  void write() {
    std::vector<sql::statement> writes;
    writes.reserve(rows_.size() + event_writes_.size() + 8);
    for (const auto& [id, row] : rows_) {
      if (!row.stored || row.accepted == row.stored) continue;
      writes.push_back(update_upload(*row.stored, *row.accepted));
      if (row.accepted->idempotency_key != row.stored->idempotency_key ||
          row.accepted->owner != row.stored->owner)
        writes.push_back(update_owner_and_key(*row.accepted));
    }
    for (const auto& [id, row] : rows_)
      if (!row.stored && row.accepted) writes.push_back(insert_upload(*row.accepted));
    std::ranges::move(event_writes_, std::back_inserter(writes));
    ledger_.append_writes(writes, now_);
    if (!writes.empty()) link_.run_all(writes);
  }

  sql::transaction& link_;
  ledger ledger_;
  timestamp now_{};
  std::map<upload_id, locked_row> rows_;
  std::vector<std::string> wanted_keys_;
  std::map<std::string, snapshot> key_holders_;
  std::vector<sql::statement> event_writes_;
};

}  // namespace

std::vector<result<snapshot>> apply_changes(sql::transaction& link, const store_options& options,
                                            std::span<const change> changes,
                                            std::optional<std::uint64_t> room) {
  return change_batch(link, options, room).run(changes);
}

}  // namespace berth
