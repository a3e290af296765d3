#include "persistence/content/s3/s3_batch.hpp"

#include <thread>

#include "persistence/content/s3/preparation.hpp"

namespace berth::s3 {
namespace {

/// Whether the object appears within a second. A relocation may complete its run at the public key
/// just as its upload is removed, and the cleaner does not return to a purged upload.
bool appears_soon(bucket& objects, const std::string& key) {
  for (const int pause_ms : {0, 100, 900}) {
    std::this_thread::sleep_for(duration{pause_ms});
    if (objects.size_of(key)) return true;
  }
  return false;
}

class s3_batch final : public content_batch {
 public:
  explicit s3_batch(bucket& objects) : objects_(objects) {}

  void defer(const deferred_sync&) override {}
  void commit() override {}

  void publish(const upload& row) override {
    const publication plan = publication_of(row);
    const multipart& target = plan.target.upload;
    const int first = plan.target.parts.front().first;
    switch (plan.only_etag.empty() ? complete_run(objects_, plan.target)
                                   : objects_.complete(target, {{first, {plan.only_etag}}})) {
      case completion::parts_gone:
        fail_missing(target.key);
      case completion::name_taken:
        fail(errc::content_conflict, "Other content has the public name.", target.key);
      case completion::completed:
        break;
    }
  }

  void confirm(const upload& row) override {
    objects_.expect_size(published_key(row.id), source_of(row).length);
  }

  void remove(const upload& row) override {
    // A store state that cannot be read must not keep an upload from being removed.
    const result<publication> plan = catch_failure([&] { return publication_of(row); });
    const bool is_relocating = plan && plan->is_relocating();
    if (plan) objects_.abort(plan->target.upload);
    if (const result<manifest> content = catch_failure([&] { return manifest_of(row); }))
      for (const run& each : content->runs) objects_.abort(each.upload);
    sweep(row.id);
    if (may_have_published(row) || (is_relocating && appears_soon(objects_, published_key(row.id))))
      objects_.remove(published_key(row.id));
  }

  void remove_leftovers(const upload& row) override {
    objects_.remove_all(publication_of(row).content.staged_keys());
    if (may_have_strays(row)) sweep(row.id);
  }

 private:
  /// Removes all that listings show of an upload, recorded or not, except the published object.
  void sweep(const upload_id& id) {
    const auto abort_all = [&](const std::vector<multipart>& uploads) {
      for (const multipart& each : uploads)
        if (const std::optional<staged_name> name = name_of_multipart(each); name && name->id == id)
          objects_.abort(each);
      return true;
    };
    objects_.list_multiparts(published_key(id), abort_all);
    objects_.list_multiparts(staging_folder(id), abort_all);
    objects_.list(staging_folder(id), [&](const std::vector<std::string>& keys) {
      objects_.remove_all(keys);
      return true;
    });
  }

  bucket& objects_;
};

}  // namespace

bool may_have_strays(const upload& row) {
  return row.staged.seals > 0 || row.recovery;
}

std::unique_ptr<content_batch> make_batch(bucket& objects) {
  return std::make_unique<s3_batch>(objects);
}

}  // namespace berth::s3
