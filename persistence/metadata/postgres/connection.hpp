#pragma once

#include <map>
#include <optional>
#include <pqxx/connection>
#include <pqxx/nontransaction>

#include "persistence/metadata/open.hpp"
#include "persistence/metadata/postgres/watchdog.hpp"

namespace berth::sql {

/// One PostgreSQL session, with its prepared statements. Used by one thread at a time. It throws
/// libpqxx's exceptions, and is unfit after any of them.
///
/// BEGIN and the reading of the clock travel with a transaction's first statements. So the session
/// sends BEGIN and COMMIT itself, where libpqxx's transactions would take a round trip for each.
class postgres_connection final : public connection {
 public:
  postgres_connection(const std::string& url, const options& chosen, watchdog& guard);

  std::vector<rows> run_all(std::span<const statement> statements) override;
  timestamp now() override;
  bool is_postgres() const override { return true; }

  /// Starts the next piece of work, which is a transaction if it `writes`.
  void begin(bool writes);
  void commit();
  /// Rolls back any open transaction. If that fails, the connection is unfit and will be closed.
  void roll_back() noexcept;
  bool is_fit() const { return fit_ && !in_transaction_; }

 private:
  std::string invocation_of(const statement& one);
  std::vector<pqxx::result> exchange(const std::vector<std::string>& commands);

  watchdog& guard_;
  pqxx::connection session_;
  pqxx::nontransaction channel_;
  std::map<std::string, std::string, std::less<>> prepared_;
  std::optional<timestamp> now_;
  bool writes_ = false;
  bool in_transaction_ = false;
  bool fit_ = true;
};

}  // namespace berth::sql
