#include "persistence/content/object/keys.hpp"

#include <charconv>

namespace berth {

std::string published_key(const upload_id& id) {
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

}  // namespace berth
