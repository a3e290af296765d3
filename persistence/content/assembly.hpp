#pragma once

#include "persistence/content/content_store.hpp"

namespace berth {

struct prepared {
  source made;
  /// The raw SHA-256 of the source, or empty if it did not have to be read.
  std::string digest;
};

/// Blocks. Makes the source of an upload that has all its bytes. It assembles a copy if the upload
/// is a concatenation of `parts`, or if the store cannot use the staged content in place. Throws
/// `not_found` if the caller should wait for a late object and try again.
prepared prepare_source(content_store& store, const upload& row,
                        std::span<const snapshot> parts = {});

}  // namespace berth
