#include <pqxx/except>

#include "base/error.hpp"
#include "base/event_loop.hpp"
#include "persistence/metadata/open.hpp"
#include "persistence/metadata/pool.hpp"
#include "persistence/metadata/postgres/connection.hpp"
#include "persistence/metadata/postgres/url.hpp"

namespace berth::sql {
namespace {

std::string sql_state_of(const std::exception& thrown) {
  // In libpqxx 6 a rollback is no `sql_error`.
  if (dynamic_cast<const pqxx::transaction_rollback*>(&thrown) != nullptr) return "40001";
  const auto* refusal = dynamic_cast<const pqxx::sql_error*>(&thrown);
  return refusal != nullptr ? refusal->sqlstate() : "";
}

/// Whether the SQL state means a deadlock, or that another node inserted the same key first.
bool is_lost_race(const std::string& state) {
  return state == "40001" || state == "40P01" || state == "23505";
}

/// Whether the connection was lost, or the server is shutting down.
bool is_lost_session(const std::string& state) {
  return state.empty() || state.starts_with("08") || state.starts_with("57P");
}

class postgres_database final : public database {
 public:
  postgres_database(const std::string& url, const options& chosen)
      : url_(url, chosen.timeout),
        chosen_(chosen),
        guard_(chosen.timeout * 5 / 4),
        sessions_(std::max<std::size_t>(chosen.connections, 1), chosen.timeout,
                  [this] { return connect(); }) {
    sessions_.borrow();
  }

  void write(const std::function<void(connection&)>& work) override {
    if (chosen_.mode == opening::read_only)
      fail(errc::forbidden, "The database is open for reading only.");
    const auto link = run_work(work, true);
    try {
      link->commit();
    } catch (const std::exception& thrown) {
      // A COMMIT that failed or got no answer may still have taken effect.
      fail(errc::outcome_unknown, "The database did not confirm a change.",
           url_.redact(thrown.what()));
    }
  }

  void read(const std::function<void(connection&)>& work) override { run_work(work, false); }

 private:
  std::unique_ptr<postgres_connection> connect() {
    try {
      return std::make_unique<postgres_connection>(url_.text(), chosen_, guard_);
    } catch (const std::exception& thrown) {
      fail(errc::unavailable, "The database is unavailable.", url_.redact(thrown.what()));
    }
  }

  /// Runs `work`, and returns its connection without committing. After a lost race or a dead
  /// connection it runs `work` again, which is safe because nothing was committed.
  pool<postgres_connection>::loan run_work(const std::function<void(connection&)>& work,
                                           bool writes) {
    note_blocking_call();
    constexpr int max_attempts = 5;
    const auto deadline = std::chrono::steady_clock::now() + chosen_.timeout;
    for (int attempt = 1;; ++attempt) {
      auto link = sessions_.borrow();
      try {
        link->begin(writes);
        work(*link);
        return link;
      } catch (const std::exception& thrown) {
        link->roll_back();
        if (link->is_fit() || dynamic_cast<const failure*>(&thrown) != nullptr) throw;
        const std::string state = sql_state_of(thrown);
        if (is_lost_session(state)) sessions_.close_idle();
        const bool may_pass = is_lost_race(state) || (is_lost_session(state) && attempt == 1);
        if (may_pass && attempt < max_attempts && std::chrono::steady_clock::now() < deadline)
          continue;
        if (state == "53100")
          fail(errc::no_space, "The server has no space left.", url_.redact(thrown.what()));
        if (state == "42501")
          fail(errc::wrong_store, "The server's database user lacks a right that it needs.",
               url_.redact(thrown.what()));
        const bool is_mismatch = state.starts_with("42") || state == "23502" || state == "0A000";
        fail(errc::unavailable, is_mismatch ? schema_mismatch : "The database is unavailable.",
             url_.redact(thrown.what()));
      }
    }
  }

  postgres_url url_;
  options chosen_;
  watchdog guard_;
  pool<postgres_connection> sessions_;
};

}  // namespace

std::unique_ptr<database> open_postgres(const std::string& url, const options& chosen) {
  return std::make_unique<postgres_database>(url, chosen);
}

}  // namespace berth::sql
