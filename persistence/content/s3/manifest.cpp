#include "persistence/content/s3/manifest.hpp"

#include <charconv>
#include <nlohmann/json.hpp>

#include "persistence/content/record.hpp"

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

bool run::is_direct() const {
  return upload.key.starts_with(published_prefix);
}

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

std::string public_key(const upload_id& id) {
  return std::string(published_prefix) + id.text();
}

std::string staging_folder(const upload_id& id) {
  return std::string(staging_prefix) + id.text() + "/";
}

std::string staged_key(const upload_id& id, fencing_token token, std::uint64_t serial) {
  return staging_folder(id) + std::to_string(number_of(token)) + "-" + std::to_string(serial);
}

std::optional<staged_name> name_of_object(const std::string& key) {
  const std::size_t slash = key.rfind('/');
  if (!key.starts_with(staging_prefix) || slash < staging_prefix.size()) return std::nullopt;
  const std::optional<upload_id> id =
      upload_id::parse(key.substr(staging_prefix.size(), slash - staging_prefix.size()));
  std::uint64_t token = 0;
  std::uint64_t serial = 0;
  const char* end = key.data() + key.size();
  std::from_chars(key.data() + slash + 1, end, token);
  std::from_chars(key.data() + key.rfind('-') + 1, end, serial);
  if (!id || key != staged_key(*id, fencing_token{token}, serial)) return std::nullopt;
  return staged_name{.id = *id, .token = fencing_token{token}, .name = key};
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
