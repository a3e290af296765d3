#include "messages/metadata.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace berth {
namespace {

/// A pair as the header has it: the value is base64.
struct encoded_pair {
  std::string_view key;
  std::string_view value;
};

/// Splits the header into its pairs. It skips empty members, as in any HTTP list.
std::vector<encoded_pair> split_pairs(std::string_view header) {
  std::vector<encoded_pair> pairs;
  while (!header.empty()) {
    const std::size_t comma = std::min(header.size(), header.find(','));
    const std::string_view member = trim(header.substr(0, comma));
    header.remove_prefix(std::min(header.size(), comma + 1));
    if (member.empty()) continue;
    const std::size_t space = std::min(member.size(), member.find(' '));
    pairs.push_back({member.substr(0, space), trim(member.substr(space))});
  }
  return pairs;
}

bool is_metadata_key(std::string_view key) {
  return !key.empty() && key.find_first_of(" ,") == std::string_view::npos &&
         printable(key, key.size()) == key;
}

error bad_pair(std::string_view key, std::string_view fault) {
  return {.code = errc::invalid_request,
          .message = "The metadata key \"" + printable(key, 64) + "\" " + std::string(fault) + "."};
}

constexpr std::string_view bad_key = "is not printable text without spaces and commas";

void append_pair(std::string& header, const encoded_pair& pair) {
  if (!header.empty()) header += ',';
  header += pair.key;
  if (!pair.value.empty()) header.append(" ").append(pair.value);
}

}  // namespace

upload_metadata::upload_metadata(const pair_list& pairs) {
  for (const auto& [key, value] : pairs) {
    if (!is_metadata_key(key)) throw failure(bad_pair(key, bad_key));
    append_pair(encoded_, {key, to_base64(value)});
  }
}

result<upload_metadata> upload_metadata::parse(std::string_view header) {
  std::vector<encoded_pair> pairs = split_pairs(header);
  upload_metadata parsed;
  for (const encoded_pair& pair : pairs) {
    if (!is_metadata_key(pair.key)) return bad_pair(pair.key, bad_key);
    if (!from_base64(pair.value)) return bad_pair(pair.key, "has a value that is not base64");
    append_pair(parsed.encoded_, pair);
  }
  std::ranges::sort(pairs, {}, &encoded_pair::key);
  const auto twice = std::ranges::adjacent_find(pairs, {}, &encoded_pair::key);
  if (twice != pairs.end()) return bad_pair(twice->key, "is given twice");
  return parsed;
}

upload_metadata::pair_list upload_metadata::pairs() const {
  pair_list decoded;
  for (const encoded_pair& pair : split_pairs(encoded_))
    decoded.emplace_back(pair.key, from_base64(pair.value).value_or(""));
  return decoded;
}

std::optional<std::string> upload_metadata::get(std::string_view key) const {
  for (const encoded_pair& pair : split_pairs(encoded_))
    if (pair.key == key) return from_base64(pair.value);
  return std::nullopt;
}

void upload_metadata::set(std::string_view key, std::string_view value) {
  if (!is_metadata_key(key)) throw failure(bad_pair(key, bad_key));
  const std::string encoded_value = to_base64(value);
  std::vector<encoded_pair> pairs = split_pairs(encoded_);
  const auto found = std::ranges::find(pairs, key, &encoded_pair::key);
  (found == pairs.end() ? pairs.emplace_back() : *found) = {key, encoded_value};
  std::string header;
  for (const encoded_pair& pair : pairs) append_pair(header, pair);
  encoded_ = std::move(header);
}

}  // namespace berth
