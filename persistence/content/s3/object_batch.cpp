#include "persistence/content/s3/object_batch.hpp"

#include "persistence/content/record.hpp"
#include "persistence/content/s3/part_writer.hpp"
#include "persistence/content/s3/preparation.hpp"

namespace berth::s3 {

flushed object_batch::flush(content_writer& writer, after_flush next) {
  return static_cast<part_writer&>(writer).flush(next);
}

void object_batch::publish(const upload& row) {
  const publication plan = publication_of(row);
  const multipart& target = plan.target.upload;
  const std::optional<part_list> parts =
      plan.only_etag.empty() ? find_parts(objects_, plan.target)
                             : part_list{{plan.target.parts.front().first, {plan.only_etag}}};
  switch (parts ? objects_.complete(target, *parts) : completion::parts_gone) {
    case completion::parts_gone:
      fail_missing(target.key);
    case completion::name_taken:
      fail(errc::content_conflict, "Other content has the public name.", target.key);
    case completion::completed:
      tidy_after_publish(row, row.staged.seals > 0 || row.recovery);
  }
}

void object_batch::confirm(const upload& row) {
  if (objects_.size_of(public_key(row.id)) != source_of(row).length)
    fail_missing(public_key(row.id));
  tidy_after_publish(row, true);
}

void object_batch::tidy_after_publish(const upload& row, bool may_have_strays) {
  // Reconciliation takes what this leaves.
  (void)catch_failure([&] {
    for (const std::string& key : publication_of(row).content.staged_keys()) objects_.remove(key);
    if (may_have_strays) sweep(row.id);
  });
}

void object_batch::remove(const upload& row) {
  // Notes that cannot be read must not keep an upload from being removed.
  const result<publication> plan = catch_failure([&] { return publication_of(row); });
  const bool is_relocating = plan && plan->is_relocating();
  if (plan) objects_.abort(plan->target.upload);
  if (const result<manifest> content = catch_failure([&] { return manifest_of(row); }))
    for (const run& each : content->runs) objects_.abort(each.upload);
  sweep(row.id);
  if (may_have_published(row) ||
      (is_relocating && objects_.size_after_complete(public_key(row.id))))
    objects_.remove(public_key(row.id));
}

void object_batch::sweep(const upload_id& id) {
  const auto abort_all = [&](const std::vector<multipart>& uploads) {
    for (const multipart& each : uploads)
      if (const std::optional<staged_name> name = name_of_multipart(each); name && name->id == id)
        objects_.abort(each);
    return true;
  };
  objects_.list_multiparts(public_key(id), abort_all);
  objects_.list_multiparts(staging_folder(id), abort_all);
  objects_.list(staging_folder(id), [&](const std::vector<std::string>& keys) {
    for (const std::string& key : keys) objects_.remove(key);
    return true;
  });
}

}  // namespace berth::s3
