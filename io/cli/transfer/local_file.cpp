#include "io/cli/transfer/local_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/encoding.hpp"
#include "base/error.hpp"

namespace berth::cli {
namespace {

int open_local(const std::string& path, int flags) {
  if (path != "-") return ::open(path.c_str(), flags | O_CLOEXEC, 0666);
  return ::dup((flags & O_ACCMODE) == O_RDONLY ? STDIN_FILENO : STDOUT_FILENO);
}

struct stat stat_of(int descriptor) {
  struct stat info{};
  ::fstat(descriptor, &info);
  return info;
}

}  // namespace

local_file::local_file(std::string path, int flags)
    : path_(std::move(path)), file_(open_local(path_, flags)) {
  if (file_.get() < 0) fail_to("open");
}

std::filesystem::path local_file::real_path() const {
  std::error_code cause;
  auto real = std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(file_.get()), cause);
  if (cause) real = std::filesystem::canonical(path_, cause);
  if (cause) fail_to("locate");
  return real;
}

bool local_file::is_regular() const {
  return S_ISREG(stat_of(file_.get()).st_mode);
}

std::uint64_t local_file::size() const {
  return static_cast<std::uint64_t>(stat_of(file_.get()).st_size);
}

std::string local_file::identity() const {
  const auto info = stat_of(file_.get());
  return std::to_string(info.st_ino) + ' ' + std::to_string(info.st_size) + ' ' +
         std::to_string(info.st_mtim.tv_sec) + '.' + std::to_string(info.st_mtim.tv_nsec);
}

std::string local_file::read(std::size_t limit) {
  constexpr std::size_t pipe_step_bytes = std::size_t{64} << 10;
  std::string content(std::min(limit, is_regular() ? size() + 1 : pipe_step_bytes), '\0');
  std::size_t filled = 0;
  while (filled < limit) {
    if (filled == content.size()) content.resize(std::min(limit, filled * 4));
    const auto count = ::read(file_.get(), content.data() + filled, content.size() - filled);
    if (count < 0) fail_to("read");
    if (count == 0) break;
    filled += static_cast<std::size_t>(count);
  }
  content.resize(filled);
  return content;
}

void local_file::read_at(std::uint64_t offset, std::span<char> buffer) const {
  while (!buffer.empty()) {
    const auto count =
        ::pread(file_.get(), buffer.data(), buffer.size(), static_cast<off_t>(offset));
    if (count < 0) fail_to("read");
    if (count == 0) fail_as_changed(*this);
    buffer = buffer.subspan(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
  }
}

void local_file::write(std::string_view content) {
  while (!content.empty()) {
    const auto count = ::write(file_.get(), content.data(), content.size());
    if (count < 0) fail_to("write");
    content.remove_prefix(static_cast<std::size_t>(count));
  }
}

void local_file::truncate(std::uint64_t size) {
  if (::ftruncate(file_.get(), static_cast<off_t>(size)) != 0) fail_to("truncate");
}

void local_file::sync() {
  if (::fdatasync(file_.get()) != 0) fail_to("write");
}

bool local_file::try_lock() {
  return ::flock(file_.get(), LOCK_EX | LOCK_NB) == 0;
}

void local_file::fail_to(std::string_view verb) const {
  const auto reason = std::generic_category().message(errno);
  fail(errc::internal, "cannot " + std::string(verb) + " " + printable(path_) + ": " + reason);
}

bool lies_below(const std::filesystem::path& path, const std::filesystem::path& root) {
  const std::filesystem::path relative = path.lexically_relative(root);
  return !relative.empty() && *relative.begin() != "..";
}

void fail_as_changed(const local_file& file) {
  fail(errc::digest_mismatch, printable(file.path()) + " changed while it was being read");
}

}  // namespace berth::cli
