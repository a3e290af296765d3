#pragma once

#include "persistence/content/content_store.hpp"
#include "persistence/content/s3/bucket.hpp"

namespace berth::s3 {

/// What S3 has answered is durable, so each call does all its work and there is nothing to share.
class object_batch final : public content_batch {
 public:
  explicit object_batch(bucket& objects) : objects_(objects) {}

  flushed flush(content_writer& writer, after_flush next) override;
  void publish(const upload& row) override;
  void confirm(const upload& row) override;
  void remove(const upload& row) override;
  void commit() override {}

 private:
  void tidy_after_publish(const upload& row, bool may_have_strays);
  /// Removes all that listings show of an upload, recorded or not, except the published object.
  void sweep(const upload_id& id);

  bucket& objects_;
};

}  // namespace berth::s3
