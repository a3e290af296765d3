#include "persistence/metadata/postgres/connection.hpp"

#include <pqxx/pqxx>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "persistence/metadata/values.hpp"

namespace berth::sql {
namespace {

constexpr std::string_view select_clock =
    "SELECT CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)";

/// The settings of each session. A paused node loses its locks before other nodes give up waiting
/// for them. Commits are durable whatever the default of the server is. Queries use their indexes
/// even if they were planned while a table was empty.
std::string session_settings(const options& chosen) {
  return "SET statement_timeout = " + std::to_string(chosen.timeout.count()) +
         "; SET idle_in_transaction_session_timeout = " +
         std::to_string(chosen.timeout.count() / 2) + "; SET default_transaction_read_only = " +
         (chosen.mode == opening::read_only ? "on" : "off") +
         "; SET default_transaction_isolation = 'read committed'; SET client_encoding = 'UTF8'"
         "; SET client_min_messages = error; SET enable_seqscan = off; SET jit = off"
         "; SELECT set_config('synchronous_commit', 'on', false) "
         "WHERE current_setting('synchronous_commit') IN ('off', 'local', 'remote_write')";
}

rows rows_of(const pqxx::result& answer) {
  constexpr pqxx::oid bigint = 20;
  constexpr pqxx::oid integer = 23;
  rows found;
  for (const auto& record : answer) {
    row& cells = found.emplace_back();
    cells.reserve(record.size());
    for (const auto& field : record) {
      if (field.is_null())
        cells.emplace_back();
      else if (field.type() == bigint || field.type() == integer)
        cells.emplace_back(std::int64_t{std::strtoll(field.c_str(), nullptr, 10)});
      else
        cells.emplace_back(std::string(field.c_str(), field.size()));
    }
  }
  return found;
}

}  // namespace

postgres_connection::postgres_connection(const std::string& url, const options& chosen,
                                         watchdog& guard)
    : guard_(guard), session_(url), channel_(session_) {
#if PQXX_VERSION_MAJOR < 7
  // libpqxx would reconnect within a transaction, and report an empty COMMIT as a success.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  session_.inhibit_reactivation(true);
#pragma GCC diagnostic pop
#endif
  exchange({session_settings(chosen)});
}

std::vector<rows> postgres_connection::run_all(std::span<const statement> statements) {
  if (statements.empty()) return {};
  const bool begins = writes_ && !in_transaction_;
  std::vector<std::string> commands;
  commands.reserve(statements.size() + 2);
  if (begins) commands.emplace_back("BEGIN");
  for (const statement& one : statements) commands.push_back(invocation_of(one));
  if (begins) commands.push_back(invocation_of({select_clock}));
  in_transaction_ = writes_;
  const std::vector<pqxx::result> answers = exchange(commands);
  if (begins) now_ = to_time(rows_of(answers.back()).at(0).at(0));
  std::vector<rows> results;
  results.reserve(statements.size());
  for (const pqxx::result& answer : std::span(answers).subspan(begins ? 1 : 0, statements.size()))
    results.push_back(rows_of(answer));
  return results;
}

timestamp postgres_connection::now() {
  if (now_) return *now_;
  return now_.emplace(to_time(run({select_clock}).at(0).at(0)));
}

void postgres_connection::begin(bool writes) {
  writes_ = writes;
  now_.reset();
}

void postgres_connection::commit() {
  if (in_transaction_) exchange({"COMMIT"});
  in_transaction_ = false;
}

void postgres_connection::roll_back() noexcept {
  try {
    if (fit_ && in_transaction_) exchange({"ROLLBACK"});
    in_transaction_ = false;
  } catch (const std::exception&) {
    fit_ = false;
  }
}

/// Gives an SQL `EXECUTE` command. libpqxx can send many commands in one round trip as text, but
/// not as prepared statements.
std::string postgres_connection::invocation_of(const statement& one) {
  if (one.text.starts_with("CREATE ") || one.text.starts_with("ALTER ") ||
      one.text.starts_with("DROP "))
    return std::string(one.text);
  auto known = prepared_.find(one.text);
  if (known == prepared_.end()) {
    // The name is a hash of the text. So even if a pooler mixes sessions up, a name never runs
    // another statement.
    const std::string name = "s" + to_hex(sha256(one.text).substr(0, 8));
    exchange({"PREPARE " + name + " AS " + std::string(one.text)});
    known = prepared_.emplace(one.text, "EXECUTE " + name).first;
  }
  std::string command = known->second;
  for (const value& cell : one.parameters) {
    command += &cell == one.parameters.data() ? '(' : ',';
    if (const auto* number = std::get_if<std::int64_t>(&cell))
      command += std::to_string(*number);
    else if (const auto* text = std::get_if<std::string>(&cell))
      command.append("'").append(channel_.esc(*text)).append("'");
    else
      command += "NULL";
  }
  if (!one.parameters.empty()) command += ')';
  return command;
}

std::vector<pqxx::result> postgres_connection::exchange(const std::vector<std::string>& commands) {
  fit_ = false;
  const watchdog::watch watched(guard_, session_.sock());
  std::vector<pqxx::result> answers;
  answers.reserve(commands.size());
  if (commands.size() == 1) {
    answers.push_back(channel_.exec(commands.front()));
  } else {
    pqxx::pipeline line(channel_);
    line.retain(static_cast<int>(commands.size()));
    for (const std::string& command : commands) line.insert(command);
    line.complete();
    while (!line.empty()) answers.push_back(line.retrieve().second);
  }
  fit_ = true;
  return answers;
}

}  // namespace berth::sql
