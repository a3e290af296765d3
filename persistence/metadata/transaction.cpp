#include "persistence/metadata/transaction.hpp"

#include "base/result.hpp"
#include "persistence/metadata/schema.hpp"
#include "persistence/metadata/values.hpp"

namespace berth::sql {

std::vector<rows> transaction::run_all(std::span<const statement> statements) {
  if (wanted_events_) return link_.run_all(statements);
  std::vector<statement> all{{"SELECT pg_advisory_xact_lock_shared($1)", {schema_lock}},
                             {"SELECT version, events FROM berth_store"}};
  all.insert(all.end(), statements.begin(), statements.end());
  std::vector<rows> answers = link_.run_all(all);
  if (answers.at(1).size() != 1) fail(errc::wrong_store, "The database has no store id.");
  expect_known_format(to_integer(answers[1][0].at(0)));
  wanted_events_ = to_text(answers[1][0].at(1));
  answers.erase(answers.begin(), answers.begin() + 2);
  return answers;
}

const std::string& transaction::wanted_events() {
  if (!wanted_events_) run_all({});
  return *wanted_events_;
}

void transact(database& target, const std::function<void(transaction&)>& work) {
  explain_newer_format(target, [&] {
    target.write([&](connection& link) {
      transaction checked(link);
      work(checked);
    });
  });
}

void expect_known_format(std::int64_t version) {
  if (version > current_format)
    fail(errc::wrong_store, "A newer version of berth has migrated the database to format " +
                                std::to_string(version) + ", and this one knows only format " +
                                std::to_string(current_format) + ". Upgrade berth.");
}

void explain_newer_format(database& target, const std::function<void()>& work) {
  try {
    work();
  } catch (const failure& thrown) {
    if (thrown.cause().message != schema_mismatch) throw;
    target.read([](connection& link) {
      for (const row& cells : link.run({"SELECT version FROM berth_store"}))
        expect_known_format(to_integer(cells.at(0)));
    });
    throw;
  }
}

}  // namespace berth::sql
