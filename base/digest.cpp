#include "base/digest.hpp"

#include <endian.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/sha256_pair.hpp"

// EVP cannot export a digest's state. The deprecated SHA256_CTX can, at the same speed.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace berth {
namespace {

// A saved state is hex: the eight chaining words and the two halves of the bit count, each
// big-endian, then the bytes of the unfinished block.
constexpr std::size_t saved_words = 10;
using saved_head = std::array<std::uint32_t, saved_words>;

unsigned char* output(std::string& buffer) {
  return reinterpret_cast<unsigned char*>(buffer.data());
}

}  // namespace

running_digest::running_digest(std::string_view state) {
  SHA256_Init(&context_);
  if (state.empty()) return;
  const std::string raw = from_hex(state).value_or("");
  saved_head head{};
  if (raw.size() < sizeof head || raw.size() >= sizeof head + SHA256_CBLOCK)
    fail(errc::content_conflict, "The recorded digest state is damaged.");
  std::memcpy(head.data(), raw.data(), sizeof head);
  for (std::size_t i = 0; i < 8; ++i) context_.h[i] = be32toh(head[i]);
  context_.Nh = be32toh(head[8]);
  context_.Nl = be32toh(head[9]);
  context_.num = raw.size() - sizeof head;
  std::memcpy(context_.data, raw.data() + sizeof head, context_.num);
}

void running_digest::update(std::string_view content) {
  SHA256_Update(&context_, content.data(), content.size());
}

void running_digest::update_beside(std::string_view content, running_digest& other,
                                   std::string_view others) {
  fill_block(content);
  other.fill_block(others);
  const std::size_t blocks =
      can_hash_pairs() ? std::min(content.size(), others.size()) / SHA256_CBLOCK : 0;
  if (blocks > 0) hash_block_pairs({context_.h, content}, {other.context_.h, others}, blocks);
  const std::size_t size = blocks * SHA256_CBLOCK;
  count_hashed(size);
  other.count_hashed(size);
  update(content.substr(size));
  other.update(others.substr(size));
}

void running_digest::fill_block(std::string_view& content) {
  const std::string_view filling = content.substr(0, -context_.num % SHA256_CBLOCK);
  update(filling);
  content.remove_prefix(filling.size());
}

void running_digest::count_hashed(std::uint64_t size) {
  const std::uint64_t bits = (std::uint64_t{context_.Nh} << 32) + context_.Nl + (8 * size);
  context_.Nh = bits >> 32;
  context_.Nl = static_cast<std::uint32_t>(bits);
}

std::string running_digest::save() const {
  saved_head head{};
  for (std::size_t i = 0; i < 8; ++i) head[i] = htobe32(context_.h[i]);
  head[8] = htobe32(context_.Nh);
  head[9] = htobe32(context_.Nl);
  return to_hex({reinterpret_cast<const char*>(head.data()), sizeof head}) +
         to_hex({reinterpret_cast<const char*>(context_.data), context_.num});
}

std::string running_digest::value() const {
  SHA256_CTX copy = context_;
  std::string raw(SHA256_DIGEST_LENGTH, '\0');
  SHA256_Final(output(raw), &copy);
  return raw;
}

std::string sha256(std::string_view content) {
  running_digest digest;
  digest.update(content);
  return digest.value();
}

bool same_secret(std::string_view one, std::string_view other) {
  return one.size() == other.size() && CRYPTO_memcmp(one.data(), other.data(), one.size()) == 0;
}

std::string hmac_sha256(std::string_view key, std::string_view content) {
  std::string raw(SHA256_DIGEST_LENGTH, '\0');
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
       reinterpret_cast<const unsigned char*>(content.data()), content.size(), output(raw),
       nullptr);
  return raw;
}

running_checksum::running_checksum(checksum_algorithm algorithm)
    : algorithm_(algorithm), context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  const std::array methods{EVP_md5, EVP_sha1, EVP_sha256, EVP_sha512};
  const EVP_MD* method = methods.at(static_cast<std::size_t>(algorithm))();
  if (!context_ || EVP_DigestInit_ex(context_.get(), method, nullptr) != 1)
    fail(errc::invalid_request, "The checksum algorithm is not available on this server.");
}

void running_checksum::update(std::string_view content) {
  EVP_DigestUpdate(context_.get(), content.data(), content.size());
}

checksum running_checksum::finish() {
  std::string raw(EVP_MD_CTX_get_size(context_.get()), '\0');
  EVP_DigestFinal_ex(context_.get(), output(raw), nullptr);
  return {.algorithm = algorithm_, .value = std::move(raw)};
}

}  // namespace berth

#pragma GCC diagnostic pop
