#include <sqlite3.h>

#include <utility>

#include "store_fixture.hpp"

namespace berth::testing {
namespace {

/// While it lives, SQLite's logs are opened through it, so that their calls can be counted or fail.
class faulty_log {
 public:
  faulty_log() {
    shim_.zName = "faulty";
    shim_.xOpen = open_file;
    sqlite3_vfs_register(&shim_, 1);
  }
  ~faulty_log() { sqlite3_vfs_unregister(&shim_); }
  faulty_log(const faulty_log&) = delete;
  faulty_log& operator=(const faulty_log&) = delete;

  static inline int syncs = 0;
  static inline int syncs_to_fail = 0;
  static inline int writes_to_fail = 0;

 private:
  static int open_file(sqlite3_vfs*, const char* name, sqlite3_file* file, int flags, int* got) {
    sqlite3_vfs* real = sqlite3_vfs_find("unix");
    const int code = real->xOpen(real, name, file, flags, got);
    if (code != SQLITE_OK || (flags & SQLITE_OPEN_WAL) == 0) return code;
    real_methods = methods = *file->pMethods;
    methods.xSync = [](sqlite3_file* log, int how) {
      ++syncs;
      return std::exchange(syncs_to_fail, 0) > 0 ? SQLITE_IOERR_FSYNC
                                                 : real_methods.xSync(log, how);
    };
    methods.xWrite = [](sqlite3_file* log, const void* bytes, int size, sqlite3_int64 offset) {
      if (writes_to_fail == 0) return real_methods.xWrite(log, bytes, size, offset);
      --writes_to_fail;
      return SQLITE_FULL;
    };
    file->pMethods = &methods;
    return code;
  }

  static inline sqlite3_io_methods real_methods{};
  static inline sqlite3_io_methods methods{};
  sqlite3_vfs shim_ = *sqlite3_vfs_find("unix");
};

/// The offset that a process would find if this one were killed now.
std::uint64_t offset_after_kill(const store_fixture& on) {
  const metadata_scratch copy;
  for (const std::string suffix : {"", "-wal"})
    std::filesystem::copy_file(on.location + suffix, copy.path() / ("berth.db" + suffix));
  const auto database = sql::open(copy.path() / "berth.db");
  return make_sql_store(*database)->find(id_named("a"))->offset;
}

}  // namespace

TEST_CASE("C10: a batch is one sync of SQLite's log, and one that changes nothing is none") {
  const faulty_log faults;
  const store_fixture on(backend::sqlite);
  faulty_log::syncs = 0;
  REQUIRE(on.outcomes({creation_of("a", 9), creation_of("b", 9)}) == "ok ok");
  CHECK(faulty_log::syncs == 1);
  REQUIRE(on.outcomes({edit_of("a", [](upload&) {}), creation_of("b", 9)}) == "ok duplicate");
  CHECK(faulty_log::syncs == 1);
}

TEST_CASE("a failed sync of SQLite's log has an unknown outcome, which the next batch settles") {
  const faulty_log faults;
  const store_fixture on(backend::sqlite);
  REQUIRE(on.apply(creation_of("a", 9)));
  faulty_log::syncs_to_fail = 1;
  CHECK(failure_of([&] { on.outcomes({advance_of("a", 5)}); }) == errc::outcome_unknown);
  CHECK(on.store->find(id_named("a"))->offset == 0);
  CHECK(offset_after_kill(on) == 5);

  CHECK(on.apply(edit_of("a", [](upload&) {})).value()->offset == 0);
  CHECK(offset_after_kill(on) == 0);
}

TEST_CASE("a commit that finds the disk full has certainly failed") {
  const faulty_log faults;
  const store_fixture on(backend::sqlite);
  REQUIRE(on.apply(creation_of("a", 9)));
  faulty_log::writes_to_fail = 1000;
  CHECK(failure_of([&] { on.outcomes({advance_of("a", 5)}); }) == errc::no_space);
  faulty_log::writes_to_fail = 0;
  CHECK(offset_after_kill(on) == 0);
  CHECK(on.outcomes({advance_of("a", 5)}) == "ok");
}

TEST_CASE("SQLite's files are private") {
  const store_fixture on(backend::sqlite);
  using std::filesystem::perms;
  for (const std::string suffix : {"", "-wal", "-shm"})
    CHECK(std::filesystem::status(on.location + suffix).permissions() ==
          (perms::owner_read | perms::owner_write));
}

}  // namespace berth::testing
