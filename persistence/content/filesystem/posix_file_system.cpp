#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <map>
#include <mutex>
#include <system_error>
#include <vector>

#include "base/event_loop.hpp"
#include "base/owned_fd.hpp"
#include "persistence/content/filesystem/file_output.hpp"
#include "persistence/content/filesystem/file_system.hpp"
#include "persistence/content/record.hpp"

namespace berth {
namespace {

[[noreturn]] void fail_with_errno(std::string_view call, const std::string& path,
                                  std::string_view name = {}) {
  const int number = errno;
  std::string detail = std::string(call) + " " + path + (name.empty() ? "" : "/") +
                       std::string(name) + ": " + std::generic_category().message(number);
  if (number == ENOSPC || number == EDQUOT)
    fail(errc::no_space, "The storage is full.", std::move(detail));
  fail_storage(std::move(detail));
}

constexpr std::int64_t nanoseconds_of(std::int64_t seconds, std::int64_t fraction_ns) {
  return (seconds * 1'000'000'000) + fraction_ns;
}

class posix_file final : public open_file {
 public:
  posix_file(int descriptor, std::string path, bool is_local_reader)
      : file_(descriptor),
        path_(std::move(path)),
        output_(descriptor),
        is_local_reader_(is_local_reader) {}
  ~posix_file() override {
    if (!is_local_reader_) note_blocking_call();
  }

  /// Closing a file that has lost its last name frees its blocks, which waits for the disk.
  bool closes_at_once() const override {
    struct stat found{};
    return is_local_reader_ && ::fstat(file_.get(), &found) == 0 && found.st_nlink > 0;
  }

  void write(std::uint64_t offset, std::span<const bytes> chunks) override {
    note_blocking_call();
    if (!output_.write(offset, chunks)) fail_with_errno("write", path_);
  }

  std::size_t read(std::uint64_t offset, std::span<char> buffer) override {
    note_blocking_call();
    std::size_t filled = read_uncached(file_.get(), offset, buffer);
    while (filled < buffer.size()) {
      const std::span<char> rest = buffer.subspan(filled);
      const ssize_t count = TEMP_FAILURE_RETRY(
          ::pread(file_.get(), rest.data(), rest.size(), static_cast<off_t>(offset + filled)));
      if (count < 0) fail_with_errno("read", path_);
      if (count == 0) break;
      filled += count;
    }
    return filled;
  }

  bool read_if_cached(std::span<char> buffer) override {
    note_blocking_call();  // A miss starts a read, and that waits if the device's queue is full.
    const iovec target{.iov_base = buffer.data(), .iov_len = buffer.size()};
    return ::preadv2(file_.get(), &target, 1, 0, RWF_NOWAIT) == std::ssize(buffer);
  }

  void truncate(std::uint64_t size) override {
    flush();
    if (TEMP_FAILURE_RETRY(::ftruncate(file_.get(), static_cast<off_t>(size))) != 0)
      fail_with_errno("truncate", path_);
  }

  file_status status() override {
    flush();
    struct stat found{};
    if (::fstat(file_.get(), &found) != 0) fail_with_errno("stat", path_);
    return {.size = static_cast<std::uint64_t>(found.st_size),
            .modified_ns = nanoseconds_of(found.st_mtim.tv_sec, found.st_mtim.tv_nsec)};
  }

  void sync() override {
    flush();
    if (::fdatasync(file_.get()) != 0) fail_with_errno("sync", path_);
  }

  void start_write_back(std::uint64_t offset, std::uint64_t size) override {
    write_back(offset, size, SYNC_FILE_RANGE_WRITE);
  }

  void await_write_back(std::uint64_t offset, std::uint64_t size) override {
    write_back(offset, size, SYNC_FILE_RANGE_WAIT_BEFORE);
  }

  void evict(std::uint64_t offset, std::uint64_t size) override {
    note_blocking_call();
    ::posix_fadvise(file_.get(), static_cast<off_t>(offset), static_cast<off_t>(size),
                    POSIX_FADV_DONTNEED);
  }

  std::optional<int> descriptor() const override { return file_.get(); }

  void flush() {
    note_blocking_call();
    if (!output_.flush()) fail_with_errno("write", path_);
  }

 private:
  void write_back(std::uint64_t offset, std::uint64_t size, unsigned flags) {
    note_blocking_call();
    // Some sandboxes lack the call. The sync then does all the work.
    if (::sync_file_range(file_.get(), static_cast<off_t>(offset), static_cast<off_t>(size),
                          flags) != 0 &&
        errno != ENOSYS)
      fail_with_errno("write back", path_);
  }

  owned_fd file_;
  std::string path_;
  file_output output_;
  bool is_local_reader_;
};

/// The two numbers of a device, and that of a file on it.
using inode = std::array<std::uint64_t, 3>;

std::optional<inode> inode_at(int directory, const std::string& path) {
  note_blocking_call();
  struct statx found{};
  if (::statx(directory, path.c_str(), AT_EMPTY_PATH, STATX_INO, &found) != 0) return std::nullopt;
  return inode{found.stx_dev_major, found.stx_dev_minor, found.stx_ino};
}

/// Whether the kernel serves this directory's file system by itself, with no server to wait for.
/// It asks once for each device.
bool is_local(int directory, const std::optional<inode>& place) {
  constexpr auto local_kinds = std::to_array<long>(
      {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC, TMPFS_MAGIC});
  static std::mutex mutex;
  static std::map<std::pair<std::uint64_t, std::uint64_t>, bool> devices;
  if (!place) return false;
  const std::scoped_lock lock(mutex);
  const auto [known, is_new] = devices.try_emplace({place->at(0), place->at(1)});
  if (struct statfs found{}; is_new && ::fstatfs(directory, &found) == 0)
    known->second = std::ranges::contains(local_kinds, found.f_type);
  return known->second;
}

class posix_directory final : public open_directory {
 public:
  posix_directory(int descriptor, std::string path)
      : file_(descriptor),
        path_(std::move(path)),
        inode_(inode_at(descriptor, "")),
        is_local_(is_local(descriptor, inode_)) {}

  std::unique_ptr<open_file> create(const std::string& name) override {
    return open_with(name, O_RDWR | O_CREAT | O_EXCL, EEXIST);
  }

  std::unique_ptr<open_file> open(const std::string& name, open_mode mode) override {
    return open_with(name, mode == open_mode::read ? O_RDONLY : O_RDWR, ENOENT);
  }

  std::optional<file_status> status(const std::string& name) override {
    note_blocking_call();
    struct statx found{};
    // Without the flag, NFS answers from its cache and misses what another node wrote.
    if (::statx(file_.get(), name.c_str(), AT_STATX_FORCE_SYNC | AT_SYMLINK_NOFOLLOW,
                STATX_SIZE | STATX_MTIME, &found) == 0)
      return file_status{
          .size = found.stx_size,
          .modified_ns = nanoseconds_of(found.stx_mtime.tv_sec, found.stx_mtime.tv_nsec)};
    if (errno != ENOENT) fail_with_errno("stat", path_, name);
    return std::nullopt;
  }

  rename_outcome rename(const std::string& name, open_directory& target,
                        const std::string& new_name) override {
    note_blocking_call();
    const int other = static_cast<posix_directory&>(target).file_.get();
    if (::renameat2(file_.get(), name.c_str(), other, new_name.c_str(), RENAME_NOREPLACE) == 0)
      return rename_outcome::renamed;
    // NFS does not support `RENAME_NOREPLACE`, but `linkat` never replaces a file either.
    if (errno == EINVAL && ::linkat(file_.get(), name.c_str(), other, new_name.c_str(), 0) == 0) {
      target.sync();
      remove(name);
      return rename_outcome::renamed;
    }
    if (errno == EEXIST) return rename_outcome::name_taken;
    if (errno == ENOENT) return rename_outcome::no_source;
    fail_with_errno("rename", path_, name);
  }

  bool remove(const std::string& name) override {
    note_blocking_call();
    if (::unlinkat(file_.get(), name.c_str(), 0) == 0) return true;
    if (errno != ENOENT) fail_with_errno("remove", path_, name);
    return false;
  }

  void sync() override {
    note_blocking_call();
    if (::fsync(file_.get()) != 0) fail_with_errno("sync", path_);
  }

  void list(const std::function<bool(std::string_view)>& visit) override {
    note_blocking_call();
    // A descriptor of its own, since a listing has a position.
    const int own = ::openat(file_.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (own < 0) fail_with_errno("list", path_);
    const std::unique_ptr<DIR, int (*)(DIR*)> stream(::fdopendir(own), ::closedir);
    if (!stream) {
      ::close(own);
      fail_with_errno("list", path_);
    }
    for (;;) {
      errno = 0;
      const dirent* entry = ::readdir(stream.get());
      if (entry == nullptr) break;
      const std::string_view name = entry->d_name;
      if (name != "." && name != ".." && !visit(name)) return;
    }
    if (errno != 0) fail_with_errno("list", path_);
  }

  disk_space space() override {
    note_blocking_call();
    struct statvfs found{};
    if (::fstatvfs(file_.get(), &found) != 0) fail_with_errno("statvfs", path_);
    return {.available = found.f_bavail * found.f_frsize, .total = found.f_blocks * found.f_frsize};
  }

  bool syncs_with(const open_directory& other) const override {
    const std::optional<inode>& theirs = static_cast<const posix_directory&>(other).inode_;
    return is_local_ && theirs && inode_->at(0) == theirs->at(0) && inode_->at(1) == theirs->at(1);
  }

  void sync_file_system() override {
    note_blocking_call();
    if (::syncfs(file_.get()) != 0) fail_with_errno("sync the file system of", path_);
  }

  void expect_in_place() override {
    if (inode_at(AT_FDCWD, path_) != inode_)
      fail_storage(path_ + " was removed, moved or replaced while it was open");
  }

  void expect_writable() override {
    note_blocking_call();
    // A file system that has stopped after an error may say so only when it is asked for a change.
    if (::faccessat(file_.get(), ".", W_OK, 0) != 0 ||
        (::futimens(file_.get(), nullptr) != 0 && (errno == EROFS || errno == EIO)))
      fail_with_errno("write", path_);
  }

 private:
  std::unique_ptr<open_file> open_with(const std::string& name, int flags, int expected_errno) {
    note_blocking_call();
    std::string path = path_ + "/" + name;
    const int opened = ::openat(file_.get(), name.c_str(), flags | O_CLOEXEC | O_NOFOLLOW, 0640);
    if (opened >= 0)
      return std::make_unique<posix_file>(opened, std::move(path), is_local_ && flags == O_RDONLY);
    if (errno != expected_errno) fail_with_errno("open", path);
    return nullptr;
  }

  owned_fd file_;
  std::string path_;
  std::optional<inode> inode_;
  bool is_local_;
};

class posix_disk final : public file_system {
 public:
  std::unique_ptr<open_directory> open(const std::string& path) override {
    note_blocking_call();
    const int opened = ::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (opened >= 0) return std::make_unique<posix_directory>(opened, path);
    if (errno != ENOENT) fail_with_errno("open", path);
    return nullptr;
  }

  void make_directory(const std::string& path) override {
    if (open(path)) return;
    std::string parent = std::filesystem::path(path).parent_path();
    if (parent.empty()) parent = ".";
    make_directory(parent);
    if (::mkdir(path.c_str(), 0750) != 0 && errno != EEXIST) fail_with_errno("mkdir", path);
    const std::unique_ptr<open_directory> above = open(parent);
    if (!above) fail_with_errno("open", parent);
    above->sync();
  }

  void sync_all(std::span<open_file* const> files) override {
    std::vector<int> descriptors;
    descriptors.reserve(files.size());
    for (open_file* each : files) {
      static_cast<posix_file*>(each)->flush();
      descriptors.push_back(each->descriptor().value());
    }
    if (!sync_at_once(descriptors)) fail_with_errno("sync", "the staged files");
  }
};

}  // namespace

std::shared_ptr<file_system> posix_file_system() {
  return std::make_shared<posix_disk>();
}

}  // namespace berth
