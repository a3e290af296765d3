#pragma once

#include "persistence/content/content_store.hpp"

namespace berth {

struct prepared {
  source made;
  /// The raw SHA-256 of the source, or empty if it did not have to be read.
  std::string digest;
};

/// Blocks. Makes the source of an upload that has all its bytes, on any kind of store. It assembles
/// a copy for a concatenation of `parts`, and where the store cannot use the staged content as it
/// lies. Throws `not_found` if the caller should wait for a late object and try again.
prepared prepare_source(content_store& store, const upload& row,
                        std::span<const snapshot> parts = {});

}  // namespace berth
