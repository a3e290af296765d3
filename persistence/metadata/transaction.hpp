#pragma once

#include <functional>
#include <optional>
#include <string>

#include "persistence/metadata/database.hpp"

namespace berth::sql {

/// A connection in a transaction that no migration can overtake. Its first statements take a shared
/// lock on the schema and read the store's own row, with no round trip of their own.
class transaction final : public connection {
 public:
  explicit transaction(connection& link) : link_(link) {}

  std::vector<rows> run_all(std::span<const statement> statements) override;
  timestamp now() override { return link_.now(); }

  /// The names of the events that go to the outbox, with commas between.
  const std::string& wanted_events();

 private:
  connection& link_;
  std::optional<std::string> wanted_events_;
};

/// Like `database::write`, but changes nothing and throws `wrong_store` if a newer version of berth
/// has migrated the database. Every change but a migration's goes through here.
void transact(database& target, const std::function<void(transaction&)>& work);

/// Throws `wrong_store` if a format is newer than this program's.
void expect_known_format(std::int64_t version);

/// Runs `work`. If that fails because a newer format has other tables, the error says so.
void explain_newer_format(database& target, const std::function<void()>& work);

}  // namespace berth::sql
