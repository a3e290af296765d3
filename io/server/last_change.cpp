#include "io/server/stores.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <mutex>
#include <sstream>
#include <thread>
#include <utility>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "persistence/metadata/open.hpp"

namespace berth::server {
namespace {

/// The record is synced at most once in this time, and the database's generation is read again
/// after it.
constexpr std::chrono::seconds record_interval{1};

/// How far an upload has come. It never decreases.
struct position {
  std::uint64_t token = 0;
  std::uint64_t stage = 0;
  std::uint64_t offset = 0;
  auto operator<=>(const position&) const = default;
};

position position_of(const upload& row) {
  using enum upload_state;
  constexpr std::array stages{uploading, verifying, publishing};
  return {
      .token = number_of(row.token),
      .stage = static_cast<std::uint64_t>(std::ranges::find(stages, row.state) - stages.begin()),
      .offset = row.offset};
}

struct last_change {
  /// The database had at least this generation before the change.
  std::uint64_t generation = 0;
  upload_id id;
  position reached;
};

/// Formats the record with a checksum, since it is overwritten in place and a crash may tear it.
std::string text_of(const last_change& record) {
  const std::string line =
      fmt::format("{} {} {} {} {}", record.generation, record.id.text(), record.reached.token,
                  record.reached.stage, record.reached.offset);
  return line + " " + to_hex(sha256(line).substr(0, 8));
}

/// Returns nothing if the record is missing or torn.
std::optional<last_change> parse_record(const std::string& text) {
  last_change record;
  std::string id;
  std::istringstream(text) >> record.generation >> id >> record.reached.token >>
      record.reached.stage >> record.reached.offset;
  record.id = upload_id::parse(id).value_or(upload_id{});
  return text.starts_with(text_of(record)) ? std::optional(record) : std::nullopt;
}

bool lacks(const last_change& record, metadata_store& rows, sql::database& database) {
  // The row is read first, since another node may meanwhile advance the generation and delete the
  // row.
  const result<snapshot> row = catch_failure([&] { return rows.find(record.id); });
  const std::uint64_t generation = sql::read_generation(database);
  if (generation != record.generation) return generation < record.generation;
  // A damaged row does not show that the database is older.
  if (row.is(errc::internal)) return false;
  return !row.value() || position_of(*row.value()) < record.reached;
}

class tracking_store final : public metadata_store {
 public:
  tracking_store(std::unique_ptr<metadata_store> rows, sql::database& database,
                 content_store& content, remote::change_counts& counts)
      : rows_(std::move(rows)),
        database_(database),
        content_(content),
        counts_(counts),
        syncer_([this](const std::stop_token& stop) { keep_synced(stop); }) {}

  std::vector<result<snapshot>> apply(std::span<const change> changes,
                                      std::optional<std::uint64_t> room) override {
    applied_changes applied = apply_before_note(changes, room);
    if (std::ranges::contains(applied.awaits_note, true)) write_note();
    return std::move(applied.outcomes);
  }

  applied_changes apply_before_note(std::span<const change> changes,
                                    std::optional<std::uint64_t> room) override {
    const std::uint64_t generation = recent_generation();
    // Only a change that moves its upload forward is recorded. Others, such as a lease renewal,
    // cannot reveal an older copy of the database.
    std::vector<bool> advanced(changes.size());
    std::vector<change> watched(changes.begin(), changes.end());
    for (std::size_t i = 0; i < changes.size(); ++i)
      watched[i].rule = [&rule = changes[i].rule, flag = advanced[i]](upload& row,
                                                                      timestamp now) mutable {
        const position before = position_of(row);
        rule(row, now);
        flag = position_of(row) > before;
      };
    std::vector<result<snapshot>> outcomes = rows_->apply(watched, room);
    const std::scoped_lock lock(mutex_);
    for (std::size_t i = 0; i < outcomes.size(); ++i) {
      if (outcomes[i]) counts_.add(changes[i].id);
      advanced[i] = advanced[i] && outcomes[i] && outcomes[i].value()->id == changes[i].id;
      if (advanced[i])
        unwritten_ = last_change{generation, changes[i].id, position_of(*outcomes[i].value())};
    }
    return {.outcomes = std::move(outcomes), .awaits_note = std::move(advanced)};
  }

  /// Ignores a failure of the storage, since the change is already committed and must be reported
  /// as done.
  void write_note() override {
    const std::scoped_lock one_writer(writing_);
    std::unique_lock lock(mutex_);
    const std::optional<last_change> record = std::exchange(unwritten_, std::nullopt);
    lock.unlock();
    if (!record) return;
    (void)catch_failure([&] { content_.write_last_change(text_of(*record) + "\n"); });
    lock.lock();
    if (!std::exchange(unsynced_, true)) written_.notify_one();
  }

  void forget(std::span<const upload_id> ids) override {
    learn_generation(sql::advance_generation(database_));
    rows_->forget(ids);
  }

  snapshot find(const upload_id& id) override { return rows_->find(id); }
  std::vector<snapshot> due(duty which, duration ahead, std::size_t limit,
                            const std::set<std::string>& skipped_tenants) override {
    return rows_->due(which, ahead, limit, skipped_tenants);
  }
  std::vector<upload_id> ready_to_wake(const std::optional<upload_id>& part,
                                       std::size_t limit) override {
    return rows_->ready_to_wake(part, limit);
  }
  std::string store_id() override { return rows_->store_id(); }

 private:
  using clock = std::chrono::steady_clock;

  std::uint64_t recent_generation() {
    std::unique_lock lock(mutex_);
    if (clock::now() < generation_fresh_until_) return generation_;
    lock.unlock();
    return learn_generation(sql::read_generation(database_));
  }

  std::uint64_t learn_generation(std::uint64_t found) {
    const std::scoped_lock lock(mutex_);
    generation_fresh_until_ = clock::now() + record_interval;
    return generation_ = found;
  }

  void keep_synced(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    // After a stop request the waits end at once, so the last record is synced too.
    while (written_.wait(lock, stop, [this] { return unsynced_; })) {
      unsynced_ = false;
      lock.unlock();
      const result<> synced = catch_failure([this] { content_.sync_last_change(); });
      if (!synced) spdlog::warn("last-change was not saved: {}", describe(synced.error()));
      lock.lock();
      written_.wait_for(lock, stop, record_interval, [] { return false; });
    }
  }

  std::unique_ptr<metadata_store> rows_;
  sql::database& database_;
  content_store& content_;
  remote::change_counts& counts_;
  /// Is held during a write, so that no caller returns while another still writes its record.
  std::mutex writing_;
  /// Is never held during a call to the storage.
  std::mutex mutex_;
  std::optional<last_change> unwritten_;
  std::uint64_t generation_ = 0;
  clock::time_point generation_fresh_until_;
  bool unsynced_ = false;
  std::condition_variable_any written_;
  std::jthread syncer_;
};

}  // namespace

std::unique_ptr<metadata_store> track_last_change(std::unique_ptr<metadata_store> rows,
                                                  sql::database& database, content_store& content,
                                                  remote::change_counts& counts) {
  const std::optional<last_change> record = parse_record(content.read_last_change());
  if (!record)
    sql::advance_generation(database);
  else if (lacks(*record, *rows, database))
    fail(errc::wrong_store,
         "The database is older than the storage: it lacks the last change, to the upload " +
             record->id.text() +
             ". Nothing was removed. Start with the newer database. If you have restored this one "
             "on purpose, remove last-change, which lies beside store-id in the storage; the "
             "unfinished uploads that this database does not know are then given up.");
  return std::make_unique<tracking_store>(std::move(rows), database, content, counts);
}

}  // namespace berth::server
