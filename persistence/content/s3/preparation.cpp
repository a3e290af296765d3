#include "persistence/content/s3/preparation.hpp"

#include <algorithm>
#include <array>

#include "base/digest.hpp"
#include "persistence/content/s3/object_reader.hpp"
#include "persistence/content/s3/part_writer.hpp"
#include "persistence/content/s3/relocation.hpp"

namespace berth::s3 {
namespace {

/// Turns the runs that are not direct into objects. Another attempt may be doing so too.
void close_runs(bucket& objects, const manifest& content) {
  for (const run& each : content.runs) {
    if (each.is_direct()) continue;
    const result<> closed = catch_failure([&] {
      if (const std::optional<part_list> parts = find_parts(objects, each))
        objects.complete(each.upload, *parts);
    });
    if (objects.size_after_complete(each.upload.key) == each.length) continue;
    closed.value();
    fail_missing(each.upload.key);
  }
}

void fill_target(const std::shared_ptr<backend>& shared, publication& plan) {
  const manifest& content = plan.content;
  close_runs(shared->objects, content);
  copy_runs(*shared, content.runs, plan.target);
  // Even an empty object needs a part.
  if (!content.tail.empty() || content.runs.empty()) {
    const std::shared_ptr<part_buffer> tail = read_back(shared, content.tail);
    std::vector<std::string_view> views;
    tail->add_views_to(views);
    std::string etag = shared->objects.upload_part(plan.target.upload, last_part, views);
    plan.target.add_part(last_part, tail->size());
    if (content.runs.empty()) plan.only_etag = std::move(etag);
  }
  if (plan.only_etag.empty() && !find_parts(shared->objects, plan.target))
    fail_missing(plan.target.upload.key);
}

source make_source(const std::shared_ptr<backend>& shared, const upload& row, manifest content) {
  if (shared->must_be_readable(row) && content.starts_direct()) {
    const publication move = plan_relocation(shared->objects, row, std::move(content));
    return {
        .token = row.token, .length = move.content.length(), .store_state = to_store_state(move)};
  }
  publication plan{.content = std::move(content)};
  const bool is_new = !plan.content.starts_direct();
  plan.target = is_new ? run{.upload = shared->objects.create_multipart(public_key(row.id), true)}
                       : plan.content.runs.front();
  try {
    fill_target(shared, plan);
  } catch (const failure&) {
    if (is_new) (void)catch_failure([&] { shared->objects.abort(plan.target.upload); });
    throw;
  }
  return {.token = row.token, .length = plan.target.length, .store_state = to_store_state(plan)};
}

/// The next step for a source that `needs_preparing`.
source remake_source(const std::shared_ptr<backend>& shared, const upload& row) {
  publication plan = publication_of(row);
  return make_source(shared, row,
                     plan.is_relocating() ? relocate(*shared, row) : std::move(plan.content));
}

void add_part_to(const std::shared_ptr<backend>& shared, const upload& part, part_writer& writer,
                 running_digest& whole) {
  const manifest content = manifest_of(part);
  close_runs(shared->objects, content);
  object_reader reader(shared, objects_of(content));
  running_digest own;
  reader.read_through(std::size_t{1} << 20, [&](std::string_view chunk) {
    own.update(chunk);
    whole.update(chunk);
    writer.write(std::array{bytes{.view = chunk}});
  });
  if (own.value() != part.digest)
    fail(errc::content_conflict, "A part differs from the bytes that were received.",
         part.id.text());
}

}  // namespace

bool needs_preparing(const backend& shared, const upload& row) {
  const publication plan = publication_of(row);
  return plan.is_relocating() || (shared.must_be_readable(row) && plan.content.starts_direct());
}

prepared prepare_upload(const std::shared_ptr<backend>& shared, const upload& row) {
  if (row.approved_source) return {.made = remake_source(shared, row)};
  return {.made = make_source(shared, row, manifest_of(row))};
}

prepared prepare_concatenation(const std::shared_ptr<backend>& shared, const upload& row,
                               std::span<const snapshot> parts) {
  if (row.approved_source) return {.made = remake_source(shared, row)};
  part_writer writer(shared, row);
  running_digest whole;
  try {
    for (const snapshot& part : parts) add_part_to(shared, *part, writer, whole);
    if (const flushed made = writer.flush(after_flush::finish); made.whole)
      return {.made = *made.whole, .digest = whole.value()};
  } catch (const failure&) {
    writer.undo();
    throw;
  }
  return {.made = make_source(shared, row, writer.content()), .digest = whole.value()};
}

void copy_runs(backend& shared, const std::vector<run>& runs, run& target) {
  constexpr std::uint64_t spare_numbers = last_part - last_written_part - max_runs - 1;
  const std::uint64_t slice_bytes =
      std::max(std::uint64_t{128} << 20, (manifest{.runs = runs}.length() / spare_numbers) + 1);
  request_window window(shared, lane::copies);
  int number = last_written_part;
  for (const run& each : runs) {
    if (each.upload == target.upload) continue;
    // Slices of equal size, so that none is too small for a part.
    const std::uint64_t slices = (each.length + slice_bytes - 1) / slice_bytes;
    for (std::uint64_t i = 0; i < slices; ++i) {
      const std::uint64_t offset = each.length * i / slices;
      const std::uint64_t size = (each.length * (i + 1) / slices) - offset;
      target.add_part(++number, size);
      window.launch([&objects = shared.objects, upload = target.upload, number,
                     key = each.upload.key, offset, size = slices == 1 ? 0 : size] {
        objects.copy_part(upload, number, key, offset, size);
      });
    }
  }
  window.drain();
}

std::optional<part_list> find_parts(bucket& objects, const run& recorded) {
  const std::optional<part_list> listed = objects.list_parts(
      recorded.upload, recorded.parts.front().first, recorded.parts.back().second);
  if (!listed) return std::nullopt;
  part_list parts;
  std::uint64_t length = 0;
  for (const auto& [first, last] : recorded.parts)
    for (int number = first; number <= last; ++number) {
      const auto found = listed->find(number);
      if (found == listed->end()) fail_missing(recorded.upload.key);
      length += found->second.size;
      parts.insert(*found);
    }
  if (length != recorded.length) fail_missing(recorded.upload.key);
  return parts;
}

std::vector<piece> objects_of(const manifest& content) {
  if (content.starts_direct()) fail(errc::unavailable, "The content cannot be read yet.");
  std::vector<piece> objects;
  objects.reserve(content.runs.size() + content.tail.size());
  for (const run& each : content.runs)
    objects.push_back({.key = each.upload.key, .length = each.length});
  objects.insert(objects.end(), content.tail.begin(), content.tail.end());
  return objects;
}

}  // namespace berth::s3
