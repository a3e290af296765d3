#pragma once

// What the `store_state` of a row says about the bucket.
//
// An upload's bytes are a list of runs, then a tail. A run is an open multipart upload. The first
// run is direct if it was made for the public key: completing it is the publish, and nothing is
// copied. The tail holds the last bytes, too few for a part, as objects of their own.
//
// Part numbers and object names are never used twice. After a clean release the next writer goes
// on in the same run; after a seal it starts a new one, which a stale writer cannot reach.

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "persistence/content/object/keys.hpp"
#include "persistence/content/s3/bucket.hpp"

namespace berth::s3 {

/// S3's limits on a part's size and number. Only the last part may be smaller than the minimum.
constexpr std::uint64_t min_part_bytes = std::uint64_t{5} << 20;
constexpr int last_part = 10'000;
/// The highest part number that a writer uses. Higher ones are for copies of later runs and the
/// tail.
constexpr int last_written_part = 9'000;
/// This leaves half of the higher numbers for copying large runs in several parts.
constexpr std::size_t max_runs = 500;

struct run {
  multipart upload;
  std::uint64_t length = 0;
  /// The numbers of the parts that hold the run's bytes: ascending ranges, both ends included.
  std::vector<std::pair<int, int>> parts;
  /// Past `last_written_part` once the run is full or sealed.
  int next_part = 1;

  bool is_direct() const { return upload.key.starts_with(published_prefix); }
  bool is_open() const { return next_part <= last_written_part; }
  void add_part(int number, std::uint64_t size);
};

/// One object of a tail.
struct piece {
  std::string key;
  std::uint64_t length = 0;
  /// The first 8 bytes of the SHA-256, in hex.
  std::string checksum;
};

/// The content of `staging.store_state`.
struct manifest {
  std::vector<run> runs;
  std::vector<piece> tail;
  /// Pieces whose bytes were copied elsewhere. They can be removed once this manifest is committed.
  std::vector<std::string> spent;

  std::uint64_t tail_length() const;
  std::uint64_t length() const;
  bool starts_direct() const { return !runs.empty() && runs.front().is_direct(); }
  /// The keys of the runs that are not direct, the tail and the spent pieces.
  std::vector<std::string> staged_keys() const;
};

/// The content of `source.store_state`: how the upload will be published.
struct publication {
  /// What the target was filled from.
  manifest content;
  /// A direct run that holds all the bytes. During a relocation, it is instead the staged run that
  /// takes the bytes of the content's direct run.
  run target;
  /// Set if the target has a single part, so that publishing a small file needs no listing.
  std::string only_etag;

  bool is_relocating() const { return !target.is_direct(); }
};

std::string to_store_state(const manifest& content);
std::string to_store_state(const publication& plan);
/// These parse the row's `store_state`. They throw `content_conflict` if another kind of store
/// wrote it, or if it disagrees with the row.
manifest manifest_of(const upload& row);
publication publication_of(const upload& row);

/// Returns a multipart upload's staged name, or nothing if berth did not make its key. A direct
/// run's key has no token, so it gets the highest one. Reconciliation then keeps the run for as
/// long as its upload lives.
std::optional<staged_name> name_of_multipart(const multipart& upload);
/// Returns the key and the multipart id in a staged name. The id is empty for a plain object.
multipart parse_name(const staged_name& name);

}  // namespace berth::s3
