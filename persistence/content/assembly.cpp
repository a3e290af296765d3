#include "persistence/content/assembly.hpp"

#include "base/result.hpp"
#include "persistence/content/record.hpp"

namespace berth {
namespace {

void read_staged(content_store& store, const upload& row,
                 const std::function<void(std::string_view)>& take) {
  store.read_staged(row, [&](content_reader& reader) { read_all(reader, take); });
}

/// Copies an upload's staged bytes to `target`, and adds them to the digest `whole`. A part that
/// may have changed is compared with its own digest, since a concatenation has none yet.
void copy(content_store& store, const upload& from, source_writer& target, running_digest& whole) {
  const bool compares = from.kind == upload_kind::part && store.may_have_changed(from);
  running_digest own;
  read_staged(store, from, [&](std::string_view chunk) {
    if (compares)
      whole.update_beside(chunk, own, chunk);
    else
      whole.update(chunk);
    target.write(chunk);
  });
  if (compares && own.value() != from.digest)
    fail(errc::content_conflict, "A part differs from the bytes that were received.",
         from.id.text());
}

prepared assemble(content_store& store, const upload& row, std::span<const snapshot> parts) {
  std::uint64_t length = row.offset;
  for (const snapshot& part : parts) length += part->offset;
  const std::unique_ptr<source_writer> target = store.open_source(row, length);
  try {
    running_digest whole;
    if (parts.empty()) copy(store, row, *target, whole);
    for (const snapshot& part : parts) copy(store, *part, *target, whole);
    return {.made = target->finish(), .digest = whole.value()};
  } catch (const failure&) {
    (void)catch_failure([&] { target->discard(); });
    throw;
  }
}

prepared prepare(content_store& store, const upload& row, std::span<const snapshot> parts) {
  if (row.kind == upload_kind::concatenation && !row.approved_source)
    return assemble(store, row, parts);
  const std::optional<source> made = store.make_source(row);
  if (!made) return assemble(store, row, {});
  if (!store.may_have_changed(row)) return {.made = *made};
  running_digest digest;
  read_staged(store, row, [&](std::string_view chunk) { digest.update(chunk); });
  return {.made = *made, .digest = digest.value()};
}

}  // namespace

prepared prepare_source(content_store& store, const upload& row, std::span<const snapshot> parts) {
  result<prepared> outcome = catch_failure([&] { return prepare(store, row, parts); });
  if (outcome.is(errc::not_found) && has_been_missing_for(row, store.max_object_delay()))
    fail_missing(outcome.error().detail);
  return std::move(outcome).value();
}

}  // namespace berth
