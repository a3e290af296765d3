#include "io/cli/check/audit.hpp"

#include <atomic>
#include <future>
#include <map>
#include <set>
#include <utility>

#include "actors/recovery/reconciliation.hpp"
#include "base/encoding.hpp"
#include "persistence/metadata/catalog.hpp"

// A server always changes an upload's row before it changes the content that the row describes. So
// a difference is real if the row is the same before and after the content is examined.

namespace berth::cli {
namespace {

constexpr std::size_t audit_lanes = 8;
/// How many suspect names are kept to be checked a second time. Further ones are reported at once.
constexpr std::size_t max_suspects = 100'000;

class auditor {
 public:
  auditor(const server::stores& data, const audit_options& options,
          const std::function<void(const finding&)>& report)
      : data_(data), content_(*data.content), options_(options), report_(report) {}

  audit_totals run() {
    data_.database->read([&](sql::connection& link) { started_at_ = link.now(); });
    examine_rows();
    examine_staged_names();
    examine_published_names();
    examine_usage();
    totals_.hashed_bytes = hashed_bytes_;
    return totals_;
  }

 private:
  void examine_rows() {
    std::string cursor;
    do {
      const scanned_page page = catalog(*data_.database).scan(cursor, catalog::page_limit);
      for (const std::optional<finding>& found : examine_page(page.uploads))
        if (found) report_(*found);
      for (const std::string& id : page.damaged) {
        damaged_.insert(id);
        report_({"damaged", printable(id), "Its row in the database cannot be read."});
      }
      totals_.uploads += page.uploads.size() + page.damaged.size();
      cursor = page.next;
    } while (!cursor.empty());
  }

  std::vector<std::optional<finding>> examine_page(const std::vector<snapshot>& rows) {
    std::vector<std::optional<finding>> found(rows.size());
    std::atomic<std::size_t> next = 0;
    std::vector<std::future<void>> lanes(audit_lanes);
    for (std::future<void>& lane : lanes)
      lane = std::async(std::launch::async, [&] {
        for (std::size_t i = next++; i < rows.size(); i = next++)
          found[i] = examine_while_stable(rows[i]);
      });
    for (std::future<void>& lane : lanes) lane.get();
    return found;
  }

  /// Returns a finding only if the row was the same before and after the check. An upload that
  /// changes during three checks is skipped: it is in use, and its writer checks it (C4).
  std::optional<finding> examine_while_stable(snapshot row) {
    for (int look = 0; look < 3 && row; ++look) {
      std::optional<finding> found = examine(*row);
      if (!found) break;
      const snapshot before = std::exchange(row, data_.metadata->find(row->id));
      if (row && *row == *before) return found;
    }
    return std::nullopt;
  }

  std::optional<finding> examine(const upload& row) {
    const std::string& id = row.id.text();
    if (has_ended(row)) return std::nullopt;
    if (row.state == upload_state::conflict)
      return finding{"conflict", id, row.outcome.value_or(verdict{}).reason};
    if (row.recovery && row.recovery->parked)
      return finding{"parked", id, row.recovery->last_error};
    const result<> outcome = catch_failure([&] { expect_content(row); });
    if (outcome) return std::nullopt;
    const std::string detail = std::string(name_of(row.state)) + ": " + describe(outcome.error());
    if (outcome.is(errc::content_conflict)) return finding{"content", id, detail};
    if (outcome.is(errc::digest_mismatch)) return finding{"digest", id, detail};
    if (content_.store_id() != data_.metadata->store_id())
      fail(errc::wrong_store, "The storage has gone away.");
    return finding{"unreadable", id, detail};
  }

  void expect_content(const upload& row) {
    if (row.state == upload_state::ready) return expect_digest(row, *content_.read_published(row));
    if (row.state == upload_state::publishing) return expect_approved_content(row);
    content_.check_staged(row);
  }

  /// Checks a PUBLISHING upload's content, which may be staged or already published.
  void expect_approved_content(const upload& row) {
    const whereabouts place = content_.locate(row);
    // An object store may end a multipart upload some time before it shows the object.
    const duration delay = content_.max_object_delay();
    const bool may_be_late =
        delay > duration{} && !row.recovery && started_at_ - row.updated_at < delay;
    if (place == whereabouts::missing && !may_be_late)
      fail(errc::content_conflict, "The approved content is missing.");
    if (place == whereabouts::published) expect_digest(row, *content_.read_published(row));
  }

  void expect_digest(const upload& row, content_reader& reader) {
    if (!options_.deep) return;
    const std::string digest = digest_of(reader);
    hashed_bytes_ += row.offset;
    if (digest != row.digest)
      fail(errc::digest_mismatch,
           "The SHA-256 is " + to_hex(digest) + ", and " + to_hex(row.digest) + " is recorded.");
  }

  void examine_staged_names() {
    std::map<std::string, finding> suspects;
    content_.list_staged([&](std::span<const staged_name> names) {
      for (const staged_name& name : names) {
        if (damaged_.contains(name.id.text())) continue;
        const snapshot row = data_.metadata->find(name.id);
        if (!is_stray(content_, row.get(), name)) continue;
        if (!row)
          suspect(suspects, {"stray", name.name, "It is staged, and no upload has this id."});
        else if (row->updated_at + options_.stray_grace < started_at_)
          suspect(suspects, {"stray", name.name,
                             "It is staged, and its " + std::string(name_of(row->state)) +
                                 " upload does not use it."});
        else
          ++totals_.awaiting_removal;
      }
      return true;
    });
    if (suspects.empty()) return;
    content_.list_staged([&](std::span<const staged_name> names) {
      for (const staged_name& name : names) confirm(suspects, name.name);
      return true;
    });
  }

  void examine_published_names() {
    std::map<std::string, finding> suspects;
    content_.list_published([&](std::span<const std::string> names) {
      for (const std::string& name : names) {
        if (damaged_.contains(name)) continue;
        const std::optional<upload_id> id = upload_id::parse(name);
        const snapshot row = id ? data_.metadata->find(*id) : nullptr;
        if (!row)
          suspect(suspects, {"orphan", name, "It is published, and no upload has this id."});
        else if (!may_be_published(*row))
          suspect(suspects,
                  {"orphan", name,
                   "It is published, and its upload is " + std::string(name_of(row->state)) + "."});
      }
      return true;
    });
    if (suspects.empty()) return;
    content_.list_published([&](std::span<const std::string> names) {
      for (const std::string& name : names) confirm(suspects, name);
      return true;
    });
  }

  static bool may_be_published(const upload& row) {
    return was_published(row) || row.state == upload_state::publishing ||
           (has_ended(row) && !row.purged);
  }

  /// Keeps a finding until `confirm` sees its name in a second listing. The name may have been
  /// removed between the first listing and the reading of its row.
  void suspect(std::map<std::string, finding>& suspects, const finding& found) const {
    if (suspects.size() < max_suspects)
      suspects.emplace(found.subject, found);
    else
      report_(found);
  }

  void confirm(std::map<std::string, finding>& suspects, const std::string& name) const {
    if (const auto held = suspects.extract(name)) report_(held.mapped());
  }

  void examine_usage() const {
    for (const auto& [tenant, excess] : catalog(*data_.database).usage_mismatches())
      report_({"usage", tenant,
               "The tenant's counters differ from the sum of its uploads by " +
                   std::to_string(excess.bytes) + " bytes, " + std::to_string(excess.open_uploads) +
                   " open uploads and " + std::to_string(excess.pending_bytes) +
                   " pending bytes."});
  }

  const server::stores& data_;
  content_store& content_;
  audit_options options_;
  const std::function<void(const finding&)>& report_;
  timestamp started_at_{};
  audit_totals totals_;
  std::set<std::string> damaged_;
  std::atomic<std::uint64_t> hashed_bytes_ = 0;
};

}  // namespace

audit_totals audit(const server::stores& data, const audit_options& options,
                   const std::function<void(const finding&)>& report) {
  return auditor(data, options, report).run();
}

}  // namespace berth::cli
