#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "io/server/stores.hpp"

namespace berth::cli {

/// A difference between metadata and content.
struct finding {
  /// A fixed word for scripts: `content`, `digest`, `unreadable`, `damaged`, `conflict`, `parked`,
  /// `stray`, `orphan` or `usage`.
  std::string kind;
  /// The upload, name or tenant.
  std::string subject;
  std::string detail;
};

struct audit_options {
  /// Hashes finished content again.
  bool deep = false;
  /// How long the server may take to remove a staging object that no upload uses any more.
  duration stray_grace{};
};

struct audit_totals {
  std::uint64_t uploads = 0;
  std::uint64_t hashed_bytes = 0;
  /// Staging objects that no upload uses any more, and that the server still has time to remove.
  std::uint64_t awaiting_removal = 0;
};

/// Compares the database with the storage, and changes neither. Servers may run meanwhile, and
/// their work in progress is not reported. Throws if a store cannot be reached.
audit_totals audit(const server::stores& data, const audit_options& options,
                   const std::function<void(const finding&)>& report);

}  // namespace berth::cli
