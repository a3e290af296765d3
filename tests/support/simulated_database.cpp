#include "tests/support/simulated_database.hpp"

#include <array>
#include <utility>

#include "base/error.hpp"
#include "base/result.hpp"
#include "persistence/metadata/open.hpp"

namespace berth::testing {
namespace {

/// Gives the fake time, and can keep a copy of the statements that it runs.
class clocked_connection : public sql::connection {
 public:
  clocked_connection(sql::connection& real, timestamp now,
                     std::vector<sql::statement>* journal = nullptr)
      : real_(real), now_(now), journal_(journal) {}

  std::vector<sql::rows> run_all(std::span<const sql::statement> statements) override {
    if (journal_ != nullptr)
      journal_->insert(journal_->end(), statements.begin(), statements.end());
    return real_.run_all(statements);
  }

  timestamp now() override { return now_; }

 private:
  sql::connection& real_;
  timestamp now_;
  std::vector<sql::statement>* journal_;
};

}  // namespace

std::string_view name_of(database_fate fate) {
  constexpr auto names =
      std::to_array<std::string_view>({"succeeds", "refused", "lost", "unreported", "late"});
  return names.at(static_cast<std::size_t>(fate));
}

class simulated_database::view : public sql::database {
 public:
  view(simulated_database& shared, database_interceptor interceptor)
      : shared_(shared), interceptor_(std::move(interceptor)) {}

  void read(const std::function<void(sql::connection&)>& work) override {
    if (decide(database_call::read) != database_fate::succeeds) refuse();
    shared_.real_->read([&](sql::connection& real) {
      clocked_connection clocked(real, shared_.now());
      work(clocked);
    });
  }

  void write(const std::function<void(sql::connection&)>& work) override {
    const database_fate fate = decide(database_call::write);
    if (fate == database_fate::refused) refuse();
    shared_.land_late_commit();
    if (fate == database_fate::succeeds || fate == database_fate::unreported)
      commit(work);
    else if (auto statements = rehearse(work); fate == database_fate::late)
      shared_.late_ = std::move(statements);
    if (fate != database_fate::succeeds)
      fail(errc::outcome_unknown, "The database did not confirm the change.", "simulated");
  }

 private:
  database_fate decide(database_call call) const {
    return interceptor_ ? interceptor_(call) : database_fate::succeeds;
  }

  [[noreturn]] static void refuse() {
    fail(errc::unavailable, "The database is unavailable.", "simulated");
  }

  void commit(const std::function<void(sql::connection&)>& work) {
    shared_.real_->write([&](sql::connection& real) {
      clocked_connection clocked(real, shared_.now());
      work(clocked);
    });
    if (shared_.on_commit) shared_.on_commit();
  }

  /// Runs a transaction up to its commit, rolls it back, and gives its statements.
  std::vector<sql::statement> rehearse(const std::function<void(sql::connection&)>& work) {
    std::vector<sql::statement> journal;
    bool reached_commit = false;
    const result<> outcome = catch_failure([&] {
      shared_.real_->write([&](sql::connection& real) {
        clocked_connection clocked(real, shared_.now(), &journal);
        work(clocked);
        reached_commit = true;
        refuse();
      });
    });
    if (!reached_commit) throw failure(outcome.error());
    return journal;
  }

  simulated_database& shared_;
  database_interceptor interceptor_;
};

simulated_database::simulated_database() : real_(sql::open(":memory:")) {
  sql::migrate(*real_);
}

std::unique_ptr<sql::database> simulated_database::connect(database_interceptor interceptor) {
  return std::make_unique<view>(*this, std::move(interceptor));
}

void simulated_database::land_late_commit() {
  if (late_.empty()) return;
  const std::vector<sql::statement> statements = std::exchange(late_, {});
  real_->write([&](sql::connection& real) { real.run_all(statements); });
  if (on_commit) on_commit();
}

}  // namespace berth::testing
