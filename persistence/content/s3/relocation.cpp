#include "persistence/content/s3/relocation.hpp"

#include "persistence/content/s3/preparation.hpp"

namespace berth::s3 {
namespace {

/// Recovery's pauses between so many attempts add up to two and a half minutes.
constexpr std::uint32_t attempts_for_late_complete = 10;

/// Ends the run as an object, unless an earlier attempt has.
void complete_direct_run(bucket& objects, const run& direct) {
  const std::optional<part_list> parts = find_parts(objects, direct);
  if (parts && objects.complete(direct.upload, *parts) == completion::name_taken &&
      find_parts(objects, direct))
    fail(errc::content_conflict, "Other content has the public name.", direct.upload.key);
}

void copy_to_staging(backend& shared, const run& direct, const run& target) {
  bucket& objects = shared.objects;
  if (objects.size_of(target.upload.key) == direct.length) return;
  if (objects.size_after_complete(direct.upload.key) != direct.length)
    fail_missing(direct.upload.key);
  run filled{.upload = target.upload};
  copy_runs(shared, {direct}, filled);
  if (const std::optional<part_list> parts = find_parts(objects, filled))
    objects.complete(target.upload, *parts);
  if (objects.size_after_complete(target.upload.key) != direct.length)
    fail_missing(target.upload.key);
}

}  // namespace

publication plan_relocation(bucket& objects, const upload& row, manifest content) {
  // Writers count their names from 1.
  run target{.upload = objects.create_multipart(staged_key(row.id, row.token, 0))};
  target.add_part(last_written_part + 1, content.runs.front().length);
  // This keeps reconciliation away from the finished copy.
  content.spent.push_back(target.upload.key);
  return {.content = std::move(content), .target = std::move(target)};
}

manifest relocate(backend& shared, const upload& row) {
  publication plan = publication_of(row);
  const run direct = plan.content.runs.front();
  complete_direct_run(shared.objects, direct);
  const result<> copied = catch_failure([&] { copy_to_staging(shared, direct, plan.target); });
  // A Complete that a dead node sent may still be at work.
  if (copied.is(errc::content_conflict) &&
      (!row.recovery || row.recovery->attempts < attempts_for_late_complete))
    fail(errc::unavailable, "The content is missing, and may yet appear.", copied.error().detail);
  // After any other failure, the public key holds the only copy.
  if (copied || copied.is(errc::content_conflict))
    shared.objects.remove_unless_marked(direct.upload.key);
  copied.value();
  plan.content.runs.front() = plan.target;
  std::erase(plan.content.spent, plan.target.upload.key);
  return plan.content;
}

}  // namespace berth::s3
