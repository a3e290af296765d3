#include "persistence/content/s3/manifest.hpp"

#include <nlohmann/json.hpp>

namespace berth::s3 {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(multipart, key, id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(run, upload, length, parts, next_part)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(piece, key, length, checksum)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(manifest, runs, tail, spent)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(publication, content, target, only_etag)

namespace {

template <class State>
State parse_store_state(const upload& row, const std::string& text) {
  try {
    return nlohmann::json::parse(text).get<State>();
  } catch (const nlohmann::json::exception&) {
    fail(errc::content_conflict, "The upload was begun on another kind of storage.", row.id.text());
  }
}

}  // namespace

void run::add_part(int number, std::uint64_t size) {
  if (!parts.empty() && parts.back().second == number - 1)
    parts.back().second = number;
  else
    parts.emplace_back(number, number);
  length += size;
}

std::uint64_t manifest::tail_length() const {
  std::uint64_t sum = 0;
  for (const piece& each : tail) sum += each.length;
  return sum;
}

std::uint64_t manifest::length() const {
  std::uint64_t sum = tail_length();
  for (const run& each : runs) sum += each.length;
  return sum;
}

std::vector<std::string> manifest::staged_keys() const {
  std::vector<std::string> keys = spent;
  for (const run& each : runs)
    if (!each.is_direct()) keys.push_back(each.upload.key);
  for (const piece& each : tail) keys.push_back(each.key);
  return keys;
}

std::string to_store_state(const manifest& content) {
  return nlohmann::json(content).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::string to_store_state(const publication& plan) {
  return nlohmann::json(plan).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

manifest manifest_of(const upload& row) {
  if (row.staged.segments.empty()) return {};
  auto content = parse_store_state<manifest>(row, row.staged.store_state);
  if (content.length() != row.offset) fail_missing(staging_folder(row.id));
  return content;
}

publication publication_of(const upload& row) {
  return parse_store_state<publication>(row, source_of(row).store_state);
}

std::optional<staged_name> name_of_multipart(const multipart& upload) {
  std::optional<staged_name> name = name_of_object(upload.key);
  if (upload.key.starts_with(published_prefix))
    if (const auto id = upload_id::parse(upload.key.substr(published_prefix.size())))
      name = staged_name{.id = *id, .token = fencing_token{UINT64_MAX}};
  if (name) name->name = upload.key + "?" + upload.id;
  return name;
}

multipart parse_name(const staged_name& name) {
  const std::size_t mark = name.name.find('?');
  if (mark == std::string::npos) return {.key = name.name};
  return {.key = name.name.substr(0, mark), .id = name.name.substr(mark + 1)};
}

}  // namespace berth::s3
