#include "io/access/api_key.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <boost/algorithm/string/trim.hpp>
#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace berth {
namespace {

constexpr std::string_view key_holder_prefix = "key:";
constexpr std::string_view way_to_admin_key =
    "Remove the file. `berth key create --tenant default --scopes admin` prints a new key.";
constexpr std::size_t shortest_key = 32;
constexpr std::size_t longest_key_file = 1024;

struct key_file_closer {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using key_file = std::unique_ptr<std::FILE, key_file_closer>;

[[noreturn]] void key_file_failed(const std::string& action, const std::filesystem::path& path) {
  const std::string reason = std::generic_category().message(errno);
  fail(errc::unavailable, "The administrator's key cannot be " + action + ".",
       path.string() + ": " + reason);
}

// Writes the key file in one step. It never replaces a file that another process has made.
void place_key_file(const std::filesystem::path& path, const std::string& secret) {
  std::string temporary = path.string() + ".XXXXXX";
  const key_file file(::fdopen(::mkostemp(temporary.data(), O_CLOEXEC), "w"));
  if (!file) key_file_failed("written", path);
  const bool placed = std::fprintf(file.get(), "%s\n", secret.c_str()) > 0 &&
                      std::fflush(file.get()) == 0 && ::fsync(::fileno(file.get())) == 0 &&
                      ::link(temporary.c_str(), path.c_str()) == 0;
  const int reason = errno;
  ::unlink(temporary.c_str());
  errno = reason;
  if (!placed && reason != EEXIST) key_file_failed("written", path);
}

void sync_key_directory(const std::filesystem::path& directory) {
  const key_file file(std::fopen(directory.c_str(), "re"));
  if (!file || ::fsync(::fileno(file.get())) != 0) key_file_failed("written", directory);
}

}  // namespace

issued_key issue_key(const accounts& store, const std::string& tenant, std::uint8_t scopes,
                     const std::string& label) {
  std::string secret = new_key_secret();
  return {.record = store.add_key(secret, tenant, scopes, label), .secret = std::move(secret)};
}

principal holder_of(const api_key& key) {
  return {
      .tenant = key.tenant, .scopes = key.scopes, .name = std::string(key_holder_prefix) + key.id};
}

std::string key_id_of(const principal& who) {
  return who.name.starts_with(key_holder_prefix) ? who.name.substr(key_holder_prefix.size()) : "";
}

std::filesystem::path admin_key_path(const std::filesystem::path& data_dir) {
  return data_dir / "admin.key";
}

std::optional<std::string> read_admin_key(const std::filesystem::path& data_dir) {
  const auto path = admin_key_path(data_dir);
  const key_file file(std::fopen(path.c_str(), "re"));
  if (!file && errno == ENOENT) return std::nullopt;
  if (!file) key_file_failed("read", path);
  std::string text(longest_key_file, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (std::ferror(file.get()) != 0) key_file_failed("read", path);
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  boost::trim(text);
  if (!text.starts_with(key_prefix) || text.size() < shortest_key ||
      text.find_first_of(" \t\r\n") != std::string::npos)
    fail(errc::invalid_request,
         "admin.key does not hold one API key. " + std::string(way_to_admin_key), path.string());
  return text;
}

bool ensure_admin_key(const accounts& store, const std::filesystem::path& data_dir) {
  const auto path = admin_key_path(data_dir);
  const bool made = store.add_first_admin_key(std::string(default_tenant), [&] {
    if (!read_admin_key(data_dir)) place_key_file(path, new_key_secret());
    sync_key_directory(data_dir);
    const std::optional<std::string> secret = read_admin_key(data_dir);
    if (!secret) key_file_failed("read", path);
    return *secret;
  });
  if (const std::optional<std::string> secret = read_admin_key(data_dir)) {
    const std::optional<api_key> known = store.find_key(*secret);
    if (!known || known->revoked_at)
      spdlog::warn("The key in {} is {}. {}", path.string(),
                   known ? "revoked" : "not one of this database's", way_to_admin_key);
  }
  return made;
}

}  // namespace berth
