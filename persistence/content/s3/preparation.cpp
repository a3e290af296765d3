#include "persistence/content/s3/preparation.hpp"

#include <algorithm>

#include "persistence/content/s3/object_reader.hpp"
#include "persistence/content/s3/relocation.hpp"

namespace berth::s3 {
namespace {

void fill_target(const std::shared_ptr<backend>& shared, publication& plan) {
  const manifest& content = plan.content;
  close_runs(shared->objects, content);
  copy_runs(*shared, content.runs, plan.target);
  // Even an empty object needs a part.
  if (!content.tail.empty() || content.runs.empty()) {
    const std::shared_ptr<part_buffer> tail = read_back(shared, content.tail);
    std::string etag = shared->objects.upload_part(plan.target.upload, last_part, tail->views());
    plan.target.add_part(last_part, tail->size());
    if (content.runs.empty()) plan.only_etag = std::move(etag);
  }
  if (plan.only_etag.empty() && !find_parts(shared->objects, plan.target))
    fail_missing(plan.target.upload.key);
}

}  // namespace

source gather(const std::shared_ptr<backend>& shared, const upload& row, manifest content) {
  if (shared->must_be_readable(row) && content.starts_direct()) {
    const publication move = plan_relocation(shared->objects, row, std::move(content));
    return {
        .token = row.token, .length = move.content.length(), .store_state = to_store_state(move)};
  }
  publication plan{.content = std::move(content)};
  const bool is_new = !plan.content.starts_direct();
  plan.target = is_new
                    ? run{.upload = shared->objects.create_multipart(published_key(row.id), true)}
                    : plan.content.runs.front();
  try {
    fill_target(shared, plan);
  } catch (const failure&) {
    if (is_new) (void)catch_failure([&] { shared->objects.abort(plan.target.upload); });
    throw;
  }
  return {.token = row.token, .length = plan.target.length, .store_state = to_store_state(plan)};
}

completion complete_run(bucket& objects, const run& recorded) {
  const std::optional<part_list> parts = find_parts(objects, recorded);
  return parts ? objects.complete(recorded.upload, *parts) : completion::parts_gone;
}

void close_runs(bucket& objects, const manifest& content) {
  for (const run& each : content.runs) {
    if (each.is_direct()) continue;
    const auto closed = catch_failure([&] { return complete_run(objects, each); });
    const std::optional<std::uint64_t> size = objects.size_of(each.upload.key);
    if (size == each.length) continue;
    closed.value();
    // S3 may end a multipart upload some time before it shows the object.
    (size ? fail_missing : fail_late)(each.upload.key);
  }
}

void copy_runs(backend& shared, const std::vector<run>& runs, run& target) {
  constexpr std::uint64_t spare_numbers = last_part - last_written_part - max_runs - 1;
  const std::uint64_t slice_bytes =
      std::max(std::uint64_t{128} << 20, (manifest{.runs = runs}.length() / spare_numbers) + 1);
  request_window window(shared.copy_threads);
  int number = last_written_part;
  for (const run& each : runs) {
    if (each.upload == target.upload) continue;
    // The slices have equal sizes, so that none is too small for a part.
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
