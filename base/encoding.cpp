#include "base/encoding.hpp"

#include <openssl/asn1.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <utf8proc.h>
#include <algorithm>

namespace berth {
namespace {

const unsigned char* octets(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

}  // namespace

std::string to_hex(std::string_view raw) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  text.reserve(raw.size() * 2);
  for (const unsigned char octet : raw) {
    text += digits[octet >> 4];
    text += digits[octet & 15];
  }
  return text;
}

std::optional<std::string> from_hex(std::string_view text) {
  if (text.size() % 2 != 0) return std::nullopt;
  std::string raw(text.size() / 2, '\0');
  for (std::size_t i = 0; i < raw.size(); ++i) {
    const int high = OPENSSL_hexchar2int(octets(text)[2 * i]);
    const int low = OPENSSL_hexchar2int(octets(text)[(2 * i) + 1]);
    if (high < 0 || low < 0) return std::nullopt;
    raw[i] = static_cast<char>((high << 4) | low);
  }
  return raw;
}

std::string to_base64(std::string_view raw) {
  std::string text((raw.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), octets(raw),
                  static_cast<int>(raw.size()));
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  constexpr std::string_view alphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::string_view digits = text.substr(0, text.find_first_not_of(alphabet));
  std::string padded(digits);
  padded.resize((digits.size() + 3) / 4 * 4, '=');
  if (digits.size() % 4 == 1 || (text != digits && text != padded)) return std::nullopt;
  std::string raw(padded.size() / 4 * 3, '\0');
  EVP_DecodeBlock(reinterpret_cast<unsigned char*>(raw.data()), octets(padded),
                  static_cast<int>(padded.size()));
  raw.resize(digits.size() * 3 / 4);
  return raw;
}

bool is_text(std::string_view bytes) {
  while (!bytes.empty()) {
    utf8proc_int32_t point = octets(bytes)[0];
    const auto size = point < 0x80 ? 1 : utf8proc_iterate(octets(bytes), std::ssize(bytes), &point);
    if (size < 0 || point == 0) return false;
    bytes.remove_prefix(size);
  }
  return true;
}

bool is_name(std::string_view text) {
  return !text.empty() && printable(text, 256) == text;
}

std::string printable(std::string_view text, std::size_t limit) {
  std::string clean;
  while (!text.empty()) {
    unsigned long point = 0;
    const int size = UTF8_getc(octets(text), static_cast<int>(text.substr(0, 4).size()), &point);
    const std::string_view character = text.substr(0, size > 0 ? size : 1);
    const bool control = point < 0x20 || (point >= 0x7f && point < 0xa0);
    const bool invalid = size <= 0 || point > 0x10ffff || (point >= 0xd800 && point < 0xe000);
    const std::string_view shown = control || invalid ? "?" : character;
    if (clean.size() + shown.size() > limit) break;
    clean += shown;
    text.remove_prefix(character.size());
  }
  return clean;
}

std::string to_base64url(std::string_view raw) {
  std::string text = to_base64(raw);
  std::erase(text, '=');
  std::replace(text.begin(), text.end(), '+', '-');
  std::replace(text.begin(), text.end(), '/', '_');
  return text;
}

std::optional<std::string> from_base64url(std::string_view text) {
  std::string standard(text);
  std::replace(standard.begin(), standard.end(), '-', '+');
  std::replace(standard.begin(), standard.end(), '_', '/');
  return from_base64(standard);
}

}  // namespace berth
