// Format 1 packs most of an upload into the columns `terms` and `progress`. Each field ends in a
// tab. Numbers are decimal, bytes other than printable ASCII are `%XX`, and an optional or a list
// starts with its count. The order of fields never changes.

#include "persistence/metadata/format1/record.hpp"

#include <charconv>

#include "messages/path.hpp"
#include "persistence/metadata/values.hpp"

namespace berth::format1 {
namespace {

template <class Number>
Number unpack_number(std::string_view digits, int base) {
  Number number{};
  const auto [stop, fault] = std::from_chars(digits.begin(), digits.end(), number, base);
  if (fault != std::errc{} || stop != digits.end()) sql::fail_damaged();
  return number;
}

class unpacker {
 public:
  explicit unpacker(const sql::value& cell) : rest_(sql::to_text(cell)) {}

  void operator()(auto&... fields) { (take(fields), ...); }

 private:
  std::string_view next_field() {
    const std::size_t end = rest_.find('\t');
    if (end == std::string_view::npos) sql::fail_damaged();
    const std::string_view field = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return field;
  }

  std::int64_t next_number() { return unpack_number<std::int64_t>(next_field(), 10); }

  std::string next_bytes() {
    std::string bytes;
    std::string_view rest = next_field();
    for (std::size_t escape = 0; (escape = rest.find('%')) != std::string_view::npos;
         rest.remove_prefix(escape + 3)) {
      if (escape + 3 > rest.size()) sql::fail_damaged();
      bytes.append(rest.substr(0, escape));
      bytes += static_cast<char>(unpack_number<unsigned char>(rest.substr(escape + 1, 2), 16));
    }
    return bytes.append(rest);
  }

  void take(std::string& bytes) { bytes = next_bytes(); }
  void take(timestamp& time) { time = timestamp{duration{next_number()}}; }
  void take(upload_metadata& pairs) { pairs = upload_metadata::parse(next_bytes()).value(); }
  void take(segment& run) { (*this)(run.token, run.length, run.sealed); }
  void take(staging& staged) { (*this)(staged.segments, staged.seals, staged.store_state); }
  void take(source& made) { (*this)(made.token, made.length, made.store_state); }
  void take(restrictions& allowed) { (*this)(allowed.grant_id, allowed.max_size, allowed.types); }

  void take(recovery_entry& entry) {
    (*this)(entry.since, entry.attempts, entry.parked, entry.last_error, entry.missing_since);
  }

  void take(verdict& outcome) {
    outcome.code = errc_named(next_bytes()).value_or(outcome.code);
    take(outcome.reason);
  }

  void take(upload_id& id) {
    std::optional<upload_id> parsed = upload_id::parse(next_field());
    if (!parsed) sql::fail_damaged();
    id = std::move(*parsed);
  }

  template <class T>
  void take(std::optional<T>& maybe) {
    if (next_number() != 0) take(maybe.emplace());
  }

  template <class T>
  void take(std::vector<T>& list) {
    for (std::int64_t left = next_number(); left > 0; --left) take(list.emplace_back());
  }

  template <class T>
  void take(T& number) {
    number = static_cast<T>(next_number());
  }

  std::string_view rest_;
};

}  // namespace

upload read_upload(const sql::row& cells) {
  const std::optional<upload_id> id = upload_id::parse(sql::to_text(cells.at(0)));
  const std::optional<upload_state> state = parse_state(sql::to_text(cells.at(3)));
  if (!id || !state) sql::fail_damaged();
  upload row{.id = *id,
             .tenant = sql::to_text(cells.at(1)),
             .state = *state,
             .token = fencing_token{sql::to_count(cells.at(4))},
             .created_at = sql::to_time(cells.at(2)),
             .history = upload_history(sql::to_text(cells.at(7)))};
  unpacker(cells.at(5))(row.kind, row.metadata, row.parts, row.concat_header, row.allowed,
                        row.stated_metadata_digest, row.origin);
  unpacker(cells.at(6))(row.idempotency_key, row.outcome, row.writing, row.lease_until, row.length,
                        row.reserved, row.offset, row.staged, row.digest_state, row.client_digest,
                        row.digest, row.approved_source, row.pins, row.pinned_until, row.recovery,
                        row.purged, row.updated_at, row.expires_at);
  if (row.kind > upload_kind::concatenation) sql::fail_damaged();

  if (row.kind != upload_kind::part) row.path = stated_path(row.metadata);
  row.predates_owners =
      row.state != upload_state::ready && !has_ended(row) && row.allowed.grant_id.empty();
  return row;
}

}  // namespace berth::format1
