#include "persistence/content/s3/relocation.hpp"

#include "persistence/content/s3/preparation.hpp"

namespace berth::s3 {
namespace {

void copy_to_staging(backend& shared, const run& direct, const run& target) {
  bucket& objects = shared.objects;
  if (objects.size_of(target.upload.key) == direct.length) return;
  objects.expect_size(direct.upload.key, direct.length);
  run filled{.upload = target.upload};
  copy_runs(shared, {direct}, filled);
  complete_run(objects, filled);
  objects.expect_size(target.upload.key, direct.length);
}

}  // namespace

publication plan_relocation(bucket& objects, const upload& row, manifest content) {
  // The serial number 0 is free, since writers count from 1.
  run target{.upload = objects.create_multipart(staged_key(row.id, row.token, 0))};
  target.add_part(last_written_part + 1, content.runs.front().length);
  // Listing the key in the manifest keeps reconciliation from removing the finished copy.
  content.spent.push_back(target.upload.key);
  return {.content = std::move(content), .target = std::move(target)};
}

manifest relocate(backend& shared, const upload& row) {
  publication plan = publication_of(row);
  const run direct = plan.content.runs.front();
  if (complete_run(shared.objects, direct) == completion::name_taken &&
      find_parts(shared.objects, direct))
    fail(errc::content_conflict, "Other content has the public name.", direct.upload.key);
  const result<> copied = catch_failure([&] { copy_to_staging(shared, direct, plan.target); });
  // S3 may still be completing a run, for this node or for one that died.
  if (copied.is(errc::content_conflict) && !has_been_missing_for(row, shared.max_object_delay()))
    fail_late(copied.error().detail);
  // After any other failure, the public key holds the only copy.
  if (copied || copied.is(errc::content_conflict))
    shared.objects.remove_unless_marked(direct.upload.key);
  copied.value();
  plan.content.runs.front() = plan.target;
  std::erase(plan.content.spent, plan.target.upload.key);
  return plan.content;
}

}  // namespace berth::s3
