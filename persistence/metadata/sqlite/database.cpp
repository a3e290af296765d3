#include <fcntl.h>
#include <sqlite3.h>

#include <condition_variable>
#include <filesystem>
#include <thread>

#include "base/result.hpp"
#include "persistence/metadata/open.hpp"
#include "persistence/metadata/pool.hpp"
#include "persistence/metadata/sqlite/connection.hpp"
#include "persistence/metadata/sqlite/files.hpp"
#include "persistence/metadata/sqlite/log_space.hpp"
#include "persistence/metadata/sqlite/vacuum.hpp"

namespace berth::sql {
namespace {

/// The length of the write-ahead log at which it is copied into the database. Writes wait
/// meanwhile. Most changes hit the same few pages, so a long log makes this rarer and hardly
/// slower.
constexpr int checkpoint_pages = 3000;

/// On a full disk, a deletion must commit before it frees anything. So this much space is allocated
/// in advance for the write-ahead log, and as much again in an unnamed file that is given up when a
/// checkpoint needs room.
constexpr std::int64_t reserve_bytes = std::int64_t{16} << 20;

/// So much free space stays in the file, for new rows. A server looks for more at this interval,
/// since other processes delete rows too.
constexpr std::int64_t slack_bytes = std::int64_t{2} << 20;
constexpr std::chrono::seconds shrink_interval{2};
constexpr std::chrono::seconds longest_shrink_pause{30};

constexpr const char* writer_settings =
    "PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;"
    "PRAGMA temp_store = MEMORY; PRAGMA cache_size = -8192; PRAGMA journal_size_limit = 16777216";

std::string directory_of(const std::string& path) {
  return std::filesystem::absolute(path).parent_path();
}

/// Zero if the file is missing.
std::int64_t size_of(const std::string& path) {
  std::error_code missing;
  const std::uintmax_t size = std::filesystem::file_size(path, missing);
  return missing ? 0 : static_cast<std::int64_t>(size);
}

/// Runs `work` in a transaction, and leaves that open unless it throws.
void begin_and_run(sqlite_connection& link, const std::function<void(connection&)>& work) {
  link.run({"BEGIN IMMEDIATE"});
  try {
    work(link);
  } catch (...) {
    link.roll_back();
    throw;
  }
}

[[noreturn]] void fail_in_doubt(const error& cause) {
  fail(errc::outcome_unknown, "The database did not confirm a change.", cause.detail);
}

class memory_database final : public database {
 public:
  void write(const std::function<void(connection&)>& work) override {
    const std::lock_guard lock(mutex_);
    begin_and_run(link_, work);
    link_.run({"COMMIT"});
  }

  void read(const std::function<void(connection&)>& work) override {
    const std::lock_guard lock(mutex_);
    work(link_);
  }

 private:
  std::mutex mutex_;
  sqlite_connection link_{":memory:", SQLITE_OPEN_READWRITE, {}};
};

class file_database final : public database {
 public:
  file_database(const std::string& path, const options& chosen)
      : path_(path),
        chosen_(chosen),
        main_file_(path),
        spare_(chosen.mode == opening::create ? directory_of(path) : "", O_TMPFILE | O_WRONLY),
        writer_(1, chosen.timeout, [this] { return connect_writer(); }),
        readers_(std::max<std::size_t>(chosen.connections, 2) - 1, chosen.timeout,
                 [this] { return connect_reader(); }) {
    make_log_durable();
  }

  void write(const std::function<void(connection&)>& work) override {
    if (chosen_.mode == opening::read_only)
      fail(errc::forbidden, "The database is open for reading only.");
    const auto link = writer_.borrow();
    if (misplaced_) expect_in_place(true);
    const auto attempt = [&] { return catch_failure([&] { transact(*link, work); }); };
    result<> outcome = attempt();
    if (outcome.is(errc::no_space)) {
      // A disk that has turned read-only fails in the same way as a full one, so this tells them
      // apart.
      log_file_.expect_writable();
      if (checkpoint(link->handle())) outcome = attempt();
    }
    // A copy-on-write file system needs free space even to overwrite the write-ahead log.
    if (outcome.is(errc::no_space) && spare_.give_up_space()) outcome = attempt();
    outcome.value();
  }

  void read(const std::function<void(connection&)>& work) override { work(*readers_.borrow()); }

  void keep_shrinking(const std::function<void(const std::string&)>& report) {
    const result<> converted = catch_failure([&] { convert(report); });
    if (!converted)
      report("The database file will not shrink, and the next start tries again: " +
             describe(converted.error()));
    shrinker_ = std::jthread([this](const std::stop_token& stop) { keep_small(stop); });
  }

 private:
  void convert(const std::function<void(const std::string&)>& report) {
    const auto link = writer_.borrow();
    const page_usage pages = page_usage_of(*link);
    if (pages.can_shrink) return;
    // The data is written to a copy and to the log. A killed attempt has left the log its space.
    const std::int64_t needed = ((pages.total_bytes - pages.free_bytes) * 21 / 10) +
                                (2 * reserve_bytes) - size_of(path_ + "-wal");
    std::error_code ignored;
    if (std::cmp_less(std::filesystem::space(path_, ignored).available, needed))
      fail(errc::no_space,
           "Rewriting it needs " + std::to_string(needed >> 20) + " MiB of free space.");
    report("The database file is being rewritten once, so that it can shrink.");
    const result<> outcome = catch_failure([&] { vacuum_fully(*link, directory_of(path_)); });
    side_file(path_ + "-wal", O_WRONLY).claim_space(reserve_bytes);
    outcome.value();
  }

  void keep_small(const std::stop_token& stop) {
    using clock = std::chrono::steady_clock;
    std::mutex mutex;
    std::condition_variable_any never;
    std::unique_lock lock(mutex);
    for (clock::duration pause = shrink_interval;
         !never.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); });) {
      const clock::time_point began = clock::now();
      const result<bool> stepped = catch_failure([this] { return shrink_step(); });
      // Other writers get nine tenths of the time. A failure hits them too, and they report it.
      const clock::duration rest =
          std::min<clock::duration>(9 * (clock::now() - began), longest_shrink_pause);
      pause = stepped && stepped.value() ? rest : shrink_interval;
    }
  }

  /// False if there are no more pages to give up.
  bool shrink_step() {
    const page_usage pages = page_usage_of(*readers_.borrow());
    if (pages.can_shrink && pages.free_bytes > slack_bytes) {
      write(vacuum_briefly);
      return true;
    }
    // The file gets shorter only in a checkpoint.
    if (size_of(path_) > pages.total_bytes + slack_bytes) checkpoint(writer_.borrow()->handle());
    return false;
  }

  std::unique_ptr<sqlite_connection> connect_reader() const {
    main_file_.expect_in_place();
    auto link = std::make_unique<sqlite_connection>(path_, SQLITE_OPEN_READONLY, chosen_.timeout);
    guard_index(link->handle());
    link->run_script("PRAGMA temp_store = MEMORY; PRAGMA schema_version");
    return link;
  }

  std::unique_ptr<sqlite_connection> connect_writer() {
    main_file_.expect_in_place();
    auto link = std::make_unique<sqlite_connection>(path_, SQLITE_OPEN_READWRITE, chosen_.timeout);
    guard_index(link->handle());
    // Only an empty file takes this mode without being rewritten.
    if (size_of(path_) == 0)
      sqlite3_exec(link->handle(), "PRAGMA auto_vacuum = INCREMENTAL", nullptr, nullptr, nullptr);
    link->use_write_ahead_log(chosen_.timeout);
    link->run_script(writer_settings);
    link->run_script("PRAGMA schema_version");
    log_file_ = named_file(path_ + "-wal");
    index_file_ = named_file(path_ + "-shm");
    int growth_bytes = 1 << 20;
    sqlite3_file_control(link->handle(), "main", SQLITE_FCNTL_CHUNK_SIZE, &growth_bytes);
    const auto after_commit = [](void* self, sqlite3* handle, const char*, int log_pages) {
      if (log_pages >= checkpoint_pages) static_cast<file_database*>(self)->checkpoint(handle);
      return SQLITE_OK;
    };
    sqlite3_wal_hook(link->handle(), after_commit, this);
    return link;
  }

  /// Syncs SQLite's write-ahead log before anything is read. A killed process may have left an
  /// unsynced commit there, which SQLite would show although a power cut could still undo it. A
  /// server also runs a checkpoint, which rewrites those pages into the database file, because a
  /// sync can succeed without writing what an earlier failed sync dropped.
  void make_log_durable() {
    if (chosen_.mode == opening::read_only)
      readers_.borrow();
    else
      writer_.borrow();
    const side_file log(path_ + "-wal", O_RDONLY);
    log.sync();
    side_file(directory_of(path_), O_RDONLY).sync();
    if (chosen_.mode != opening::create) return;
    side_file(path_ + "-wal", O_WRONLY).claim_space(reserve_bytes);
    checkpoint(writer_.borrow()->handle());
  }

  /// Copies the write-ahead log into the database, and returns whether that succeeded. If not, a
  /// later commit tries again.
  bool checkpoint(sqlite3* handle) noexcept {
    int code = sqlite3_wal_checkpoint(handle, "main");
    if ((code == SQLITE_FULL || code == SQLITE_IOERR) && spare_.give_up_space())
      code = sqlite3_wal_checkpoint(handle, "main");
    if (code == SQLITE_OK) spare_.claim_space(reserve_bytes);
    return code == SQLITE_OK;
  }

  /// Throws if the database or its write-ahead log was removed or replaced. SQLite would go on
  /// writing to the old file, which no later start will find. `thoroughly` also checks the index
  /// file, and that the disk is writable.
  void expect_in_place(bool thoroughly) {
    misplaced_ = true;
    main_file_.expect_in_place();
    log_file_.expect_in_place();
    if (thoroughly) {
      index_file_.expect_in_place();
      log_file_.expect_writable();
    }
    misplaced_ = false;
  }

  void transact(sqlite_connection& link, const std::function<void(connection&)>& work) {
    const std::int64_t changes_before = sqlite3_total_changes64(link.handle());
    begin_and_run(link, work);
    const result<> committed = catch_failure([&] {
      if (in_doubt_) link.run_script("PRAGMA user_version = 0");
      link.run({"COMMIT"});
    });
    in_doubt_ = !committed;
    if (committed) {
      // A transaction that changes nothing does not touch the disk. The readiness check is such a
      // transaction, so the files are checked here.
      if (sqlite3_total_changes64(link.handle()) == changes_before) return expect_in_place(true);
      const result<> found = catch_failure([&] { expect_in_place(false); });
      if (!found) fail_in_doubt(found.error());
      return;
    }
    link.roll_back();
    // Without space the commit record was not written. After a failed sync it may be on the disk.
    if (committed.is(errc::no_space)) throw failure(committed.error());
    fail_in_doubt(committed.error());
  }

  std::string path_;
  options chosen_;
  named_file main_file_;
  side_file spare_;
  // The members from here to the pools belong to whoever has borrowed the writer.
  named_file log_file_;
  named_file index_file_;
  bool misplaced_ = false;
  /// Set after a commit failed. That commit may still be in the write-ahead log, where a restart
  /// would find it. So the next transaction always writes something, to overwrite it.
  bool in_doubt_ = false;
  pool<sqlite_connection> writer_;
  pool<sqlite_connection> readers_;
  std::jthread shrinker_;
};

}  // namespace

void keep_shrinking(database& target, const std::function<void(const std::string&)>& report) {
  if (auto* file = dynamic_cast<file_database*>(&target)) file->keep_shrinking(report);
}

std::unique_ptr<database> open_sqlite(const std::string& path, const options& chosen) {
  if (path == ":memory:") return std::make_unique<memory_database>();
  reserve_log_space();
  // The file holds signing secrets, so it is made private. SQLite gives its WAL file the same mode.
  if (chosen.mode == opening::create) const side_file made(path, O_CREAT | O_EXCL | O_WRONLY);
  std::error_code cause;
  const std::filesystem::path real = std::filesystem::canonical(path, cause);
  if (cause) fail(errc::not_found, "The database cannot be opened.", path + ": " + cause.message());
  return std::make_unique<file_database>(real, chosen);
}

}  // namespace berth::sql
