#pragma once

#include <openssl/sha.h>
#include <openssl/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace berth {

/// A SHA-256 whose state can be stored beside the offset, and continued by any node.
class running_digest {
 public:
  /// `state` comes from `save`, or is empty for no bytes.
  explicit running_digest(std::string_view state = {});
  void update(std::string_view content);
  /// Hashes `content`, and `others` into `other`. With x86's SHA instructions, both run at once.
  void update_beside(std::string_view content, running_digest& other, std::string_view others);
  /// Returns the state as printable text, which is the same on every platform.
  std::string save() const;
  /// The 32 raw bytes of the digest so far. More updates may follow.
  std::string value() const;

 private:
  /// Hashes the first bytes of `content` up to the next block boundary, and removes them from it.
  void fill_block(std::string_view& content);
  void count_hashed(std::uint64_t size);

  SHA256_CTX context_{};
};

/// The 32 raw bytes of the SHA-256 of `content`.
std::string sha256(std::string_view content);

/// The 32 raw bytes of the HMAC-SHA-256 of `content`.
std::string hmac_sha256(std::string_view key, std::string_view content);

/// Whether the two are equal. The time taken depends only on their lengths, so it leaks no secret.
bool same_secret(std::string_view one, std::string_view other);

enum class checksum_algorithm : std::uint8_t { md5, sha1, sha256, sha512 };

/// What a client states about the bytes of one request.
struct checksum {
  checksum_algorithm algorithm = checksum_algorithm::sha256;
  std::string value;  ///< Raw bytes.
  bool operator==(const checksum&) const = default;
};

class running_checksum {
 public:
  explicit running_checksum(checksum_algorithm algorithm);
  void update(std::string_view content);
  /// Ends the computation.
  checksum finish();

 private:
  checksum_algorithm algorithm_;
  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_;
};

}  // namespace berth
