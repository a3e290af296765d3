#include "io/http/fields/digests.hpp"

#include <algorithm>
#include <array>

#include "base/encoding.hpp"
#include "io/http/fields/structured.hpp"
#include "io/http/text.hpp"

namespace berth::http {
namespace {

struct known_algorithm {
  checksum_algorithm algorithm;
  std::string_view tus_name;
  std::string_view digest_key;
  std::size_t size;
};

constexpr auto known_algorithms = std::to_array<known_algorithm>({
    {checksum_algorithm::md5, "md5", "md5", 16},
    {checksum_algorithm::sha1, "sha1", "sha", 20},
    {checksum_algorithm::sha256, "sha256", "sha-256", 32},
    {checksum_algorithm::sha512, "sha512", "sha-512", 64},
});

error bad_digest(std::string_view header, const std::string& fault) {
  return {.code = errc::invalid_request, .message = std::string(header) + " " + fault + "."};
}

result<std::vector<checksum>> parse_digests(std::string_view header, std::string_view field) {
  const std::optional<structured_dictionary> members = parse_dictionary(field);
  if (!members) return bad_digest(header, "must have the form sha-256=:BASE64:");
  std::vector<checksum> digests;
  for (const auto& [key, value] : *members) {
    const auto* known = std::ranges::find(known_algorithms, key, &known_algorithm::digest_key);
    if (known == known_algorithms.end()) continue;
    const auto* raw = std::get_if<std::string>(&value);
    if (raw == nullptr || raw->size() != known->size)
      return bad_digest(header, "must give " + key + " as " + std::to_string(known->size) +
                                    " bytes in base64 between colons");
    digests.push_back({.algorithm = known->algorithm, .value = *raw});
  }
  return digests;
}

}  // namespace

result<checksum> parse_upload_checksum(std::string_view field) {
  constexpr std::string_view header = "Upload-Checksum";
  field = trim(field);
  const std::string name = lower_case(take_until(field, ' '));
  const auto* known = std::ranges::find(known_algorithms, name, &known_algorithm::tus_name);
  if (known == known_algorithms.end())
    return bad_digest(header, "must name one of " + std::string(tus_checksum_algorithms));
  std::optional<std::string> raw = from_base64(trim(field));
  if (!raw || raw->empty()) return bad_digest(header, "must give its value in base64");
  return checksum{.algorithm = known->algorithm, .value = std::move(*raw)};
}

result<std::vector<checksum>> parse_content_digest(std::string_view field) {
  result<std::vector<checksum>> digests = parse_digests("Content-Digest", field);
  if (digests && digests->empty())
    return bad_digest("Content-Digest", "must use one of sha-256, sha-512, sha and md5");
  return digests;
}

result<std::string> parse_repr_digest(std::string_view field) {
  const result<std::vector<checksum>> digests = parse_digests("Repr-Digest", field);
  if (!digests) return digests.error();
  for (const checksum& each : digests.value())
    if (each.algorithm == checksum_algorithm::sha256) return each.value;
  return bad_digest("Repr-Digest", "must include sha-256");
}

bool wants_sha256(std::string_view field) {
  for (const auto& [key, value] : parse_dictionary(field).value_or(structured_dictionary{}))
    if (const auto* weight = std::get_if<std::int64_t>(&value); weight && key == "sha-256")
      return *weight > 0;
  return false;
}

std::string digest_field(std::string_view sha256) {
  return "sha-256=:" + to_base64(sha256) + ":";
}

}  // namespace berth::http
