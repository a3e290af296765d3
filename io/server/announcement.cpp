#include "io/server/announcement.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iostream>

namespace berth::server {
namespace {

std::string record_path(const std::string& data_dir) {
  return data_dir + "/server.url";
}

std::string shell_word(const std::string& word) {
  constexpr auto plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+";
  if (word.find_first_not_of(plain) == std::string::npos) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

/// Returns a shell command that uploads a file to this server, and works from any directory.
std::string upload_command(const settings& chosen) {
  std::error_code no_proc;
  const auto program = std::filesystem::read_symlink("/proc/self/exe", no_proc);
  return shell_word(no_proc ? "berth" : program) + " upload --data-dir " +
         shell_word(std::filesystem::absolute(chosen.data_dir).lexically_normal()) + " FILE";
}

/// Writes the file in one step, and returns it locked. On failure the result holds no descriptor.
owned_fd write_record(const std::string& path, const std::string& text) {
  const auto temporary = path + "." + std::to_string(::getpid());
  owned_fd file(::open(temporary.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
  if (::flock(file.get(), LOCK_EX) == 0 &&
      ::write(file.get(), text.data(), text.size()) == std::ssize(text) &&
      ::rename(temporary.c_str(), path.c_str()) == 0)
    return file;
  ::unlink(temporary.c_str());
  return owned_fd();
}

}  // namespace

owned_fd announce(const settings& chosen, std::uint16_t port) {
  const auto url = local_url(chosen, port);
  const auto certificate =
      chosen.tls_cert.empty() ? "" : std::filesystem::absolute(chosen.tls_cert).string();
  // A full disk must not keep the server from starting, so the record is optional.
  owned_fd record = write_record(record_path(chosen.data_dir),
                                 url + "\n" + chosen.base_path + "\n" + certificate + "\n");
  std::cout << "berth is listening on " << url << '\n';
  if (record.get() >= 0) std::cout << "Upload a file with:\n  " << upload_command(chosen) << '\n';
  // A server whose output nobody reads has not failed.
  std::cout.flush().clear();
  return record;
}

std::optional<running_server> find_running_server(const std::string& data_dir) {
  const auto path = record_path(data_dir);
  const owned_fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const bool held = ::flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  running_server found;
  std::ifstream record(path);
  if (!held || !(record >> found.url >> found.base_path)) return std::nullopt;
  std::getline(record >> std::ws, found.certificate);
  return found;
}

std::string local_url(const settings& chosen, std::uint16_t port) {
  auto host = chosen.listen.host;
  if (host == "0.0.0.0") host = "127.0.0.1";
  if (host == "::") host = "::1";
  if (host.contains(':')) host = "[" + host + "]";
  return (chosen.tls_cert.empty() ? "http://" : "https://") + host + ":" + std::to_string(port);
}

}  // namespace berth::server
