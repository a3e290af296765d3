// A FUSE file system that passes every call on to a directory, after a sleep that a test chooses.
//
//   slow_disk DIRECTORY MOUNT_POINT
//
// It prints "ready", then answers each line of its input with one line, and unmounts when the input
// ends. tests/e2e/support/slow-disk.js is its client, and explains the commands:
//
//   delay KIND MILLISECONDS [NAME...]
//   clear
//   throttle MIB_PER_SECOND
//   skip-syncs
//   count KIND
//   evict PATH

#define FUSE_USE_VERSION 31

#include <dirent.h>
#include <fcntl.h>
#include <fuse.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <iterator>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <thread>

#include "delays.hpp"
#include "throttle.hpp"

namespace slow_disk {
namespace {

constexpr unsigned max_calls_at_once = 512;

delays rules;     // NOLINT(bugprone-throwing-static-initialization): it only allocates.
throttle device;  // NOLINT(bugprone-throwing-static-initialization): it only sets numbers.
std::atomic<bool> skips_syncs;

/// An open file or directory. Rules see the path under which it was opened.
struct handle {
  int descriptor;
  std::string path;
};

handle* handle_of(const fuse_file_info* file) {
  return reinterpret_cast<handle*>(file->fh);  // NOLINT(performance-no-int-to-ptr)
}

/// Sleeps as the rules say, and gives the descriptor.
int delayed(const char* kind, const fuse_file_info* file) {
  rules.sleep(kind, handle_of(file)->path);
  return handle_of(file)->descriptor;
}

/// Sleeps as the rules say, and gives the path relative to the directory behind the mount.
const char* delayed(const char* kind, const char* path) {
  rules.sleep(kind, path);
  return path[1] == '\0' ? "." : path + 1;
}

int result_of(ssize_t returned) {
  return returned < 0 ? -errno : static_cast<int>(returned);
}

/// Runs a read or a write, and returns when the throttle says that it has ended.
int throttled(size_t size, const auto& transfer) {
  const auto end = device.book(size);
  const int result = result_of(transfer());
  std::this_thread::sleep_until(end);
  return result;
}

int create_file(const char* path, mode_t mode, fuse_file_info* file) {
  // The kernel has already bypassed its cache for O_DIRECT, and libfuse's buffers are not aligned.
  const int descriptor = ::open(delayed("open", path), file->flags & ~O_DIRECT, mode);
  if (descriptor < 0) return -errno;
  file->fh = reinterpret_cast<std::uint64_t>(new handle{descriptor, path});
  return 0;
}

int open_file(const char* path, fuse_file_info* file) {
  return create_file(path, 0, file);
}

int release_file(const char*, fuse_file_info* file) {
  const std::unique_ptr<handle> owned(handle_of(file));
  return result_of(::close(owned->descriptor));
}

int sync_file(const char*, int only_data, fuse_file_info* file) {
  const int descriptor = delayed("fsync", file);
  if (skips_syncs) return 0;
  return result_of(only_data != 0 ? ::fdatasync(descriptor) : ::fsync(descriptor));
}

int list_directory(const char*, void* listing, fuse_fill_dir_t add, off_t, fuse_file_info* file,
                   fuse_readdir_flags) {
  const int descriptor = ::openat(delayed("readdir", file), ".", O_RDONLY | O_DIRECTORY);
  DIR* stream = descriptor < 0 ? nullptr : ::fdopendir(descriptor);
  if (stream == nullptr) return -errno;
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): libfuse has no name for no flags.
  while (const dirent* entry = ::readdir(stream)) add(listing, entry->d_name, nullptr, 0, {});
  return result_of(::closedir(stream));
}

std::string run_command(fuse* mount, const std::string& line) {
  std::istringstream words(line);
  std::string command;
  std::string subject;
  words >> command >> subject;
  if (command == "count") return std::to_string(rules.count(subject));
  if (unsigned time_ms = 0; command == "delay" && words >> time_ms) {
    rules.set(subject, std::chrono::milliseconds(time_ms),
              {std::istream_iterator<std::string>(words), {}});
  } else if (command == "clear") {
    rules.clear();
  } else if (unsigned rate = 0; command == "throttle" && std::istringstream(subject) >> rate) {
    device.set_rate(rate);
  } else if (command == "skip-syncs") {
    skips_syncs = true;
  } else if (command == "evict") {
    // This fails for a file that the kernel has forgotten, which is cold already.
    ::fuse_invalidate_path(mount, subject.c_str());
    if (::access(("." + subject).c_str(), F_OK) != 0)
      throw std::invalid_argument("there is no file " + subject);
  } else {
    throw std::invalid_argument("\"" + line + "\" is no command");
  }
  return "ok";
}

void serve_commands(fuse* mount) {
  std::cout << "ready\n" << std::flush;
  for (std::string line; std::getline(std::cin, line);) {
    try {
      std::cout << run_command(mount, line) + "\n" << std::flush;
    } catch (const std::invalid_argument& error) {
      std::cout << "error: " << error.what() << '\n' << std::flush;
    }
  }
  rules.clear();
  ::kill(::getpid(), SIGTERM);
}

void* start(fuse_conn_info* connection, fuse_config* config) {
  // Content stays in the page cache, as on a disk. Names and attributes are never cached.
  config->kernel_cache = 1;
  connection->want &= ~FUSE_CAP_AUTO_INVAL_DATA;
  config->entry_timeout = config->attr_timeout = config->negative_timeout = 0;
  config->use_ino = config->hard_remove = config->nullpath_ok = 1;
  // By default, a dozen sleeping reads would hold up the reads of every other file.
  connection->max_background = connection->congestion_threshold = max_calls_at_once;
  std::thread(serve_commands, ::fuse_get_context()->fuse).detach();
  return nullptr;
}

void add_content_calls(fuse_operations& calls) {
  calls.create = create_file;
  calls.open = calls.opendir = open_file;
  calls.release = calls.releasedir = release_file;
  calls.fsync = calls.fsyncdir = sync_file;
  calls.readdir = list_directory;
  // close() waits for the flush. The release follows in the background, so it needs no delay.
  calls.flush = [](const char*, fuse_file_info* file) {
    return result_of(::close(::dup(delayed("close", file))));
  };
  calls.read = [](const char*, char* data, size_t size, off_t offset, fuse_file_info* file) {
    return throttled(size, [&] { return ::pread(delayed("read", file), data, size, offset); });
  };
  calls.write = [](const char*, const char* data, size_t size, off_t offset, fuse_file_info* file) {
    return throttled(size, [&] { return ::pwrite(delayed("write", file), data, size, offset); });
  };
  calls.fallocate = [](const char*, int mode, off_t offset, off_t size, fuse_file_info* file) {
    return result_of(::fallocate(delayed("write", file), mode, offset, size));
  };
  calls.truncate = [](const char* path, off_t size, fuse_file_info* file) {
    return result_of(file ? ::ftruncate(delayed("write", file), size)
                          : ::truncate(delayed("write", path), size));
  };
}

void add_attribute_calls(fuse_operations& calls) {
  calls.getattr = [](const char* path, struct stat* found, fuse_file_info* file) {
    return result_of(file ? ::fstat(delayed("stat", file), found)
                          : ::lstat(delayed("stat", path), found));
  };
  calls.statfs = [](const char* path, struct statvfs* found) {
    return result_of(::statvfs(delayed("stat", path), found));
  };
  calls.chmod = [](const char* path, mode_t mode, fuse_file_info* file) {
    return result_of(file ? ::fchmod(delayed("write", file), mode)
                          : ::chmod(delayed("write", path), mode));
  };
  calls.utimens = [](const char* path, const timespec* times, fuse_file_info* file) {
    return result_of(file ? ::futimens(delayed("write", file), times)
                          : ::utimensat(AT_FDCWD, delayed("write", path), times, 0));
  };
}

void add_name_calls(fuse_operations& calls) {
  calls.mkdir = [](const char* path, mode_t mode) {
    return result_of(::mkdir(delayed("open", path), mode));
  };
  calls.unlink = [](const char* path) { return result_of(::unlink(delayed("unlink", path))); };
  calls.rmdir = [](const char* path) { return result_of(::rmdir(delayed("unlink", path))); };
  calls.rename = [](const char* from, const char* to, unsigned flags) {
    return result_of(::renameat2(AT_FDCWD, delayed("rename", from), AT_FDCWD, to + 1, flags));
  };
  calls.link = [](const char* from, const char* to) {
    return result_of(::link(delayed("rename", from), to + 1));
  };
}

int serve(char* program, const char* directory, char* mount_point) {
  fuse_operations calls{};
  add_content_calls(calls);
  add_attribute_calls(calls);
  add_name_calls(calls);
  // libfuse changes the working directory as it starts, so the directory is entered after that.
  static const int root = ::open(directory, O_RDONLY | O_DIRECTORY);
  if (root < 0) {
    std::perror(directory);
    return 1;
  }
  calls.init = [](fuse_conn_info* connection, fuse_config* config) {
    if (::fchdir(root) != 0) std::abort();
    return start(connection, config);
  };
  ::umask(0);
  std::string foreground = "-f";
  std::string threads = "-omax_threads=" + std::to_string(max_calls_at_once);
  std::vector<char*> arguments{program, foreground.data(), threads.data(), mount_point};
  return fuse_main(static_cast<int>(arguments.size()), arguments.data(), &calls, nullptr);
}

}  // namespace
}  // namespace slow_disk

int main(int count, char** arguments) {
  if (count != 3) {
    std::cerr << "Usage: slow_disk DIRECTORY MOUNT_POINT\n";
    return 2;
  }
  // The thread that reads commands may still run, so no destructor may.
  std::_Exit(slow_disk::serve(arguments[0], arguments[1], arguments[2]));
}
