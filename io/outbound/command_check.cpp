#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include <boost/core/noncopyable.hpp>
#include "base/encoding.hpp"
#include "base/event_loop.hpp"
#include "base/owned_fd.hpp"
#include "base/text.hpp"
#include "io/outbound/checks.hpp"
#include "io/outbound/time_limit.hpp"

namespace berth {
namespace {

constexpr std::size_t command_chunk_bytes = std::size_t{256} << 10;
constexpr std::size_t kept_output_bytes = 4096;
constexpr std::size_t logged_error_bytes = 640;
constexpr int exit_poll_ms = 5;

[[noreturn]] void command_unanswered(const std::string& detail) {
  fail(errc::unavailable, "The checking command gave no usable answer.", printable(detail));
}

/// Interpreters print these on an uncaught error. No reason for a refusal reads like them.
// clang-format off
constexpr auto stack_trace_marks = std::to_array<std::string_view>({
    "Traceback (most recent call last)",
    "\n  File \"",  // Python
    "\nNode.js v",  // JavaScript
    ":in `",
    ":in '",  // Ruby
    "Exception in thread",
    "\n\tat ",  // Java
    "stack traceback:",
    "Execution halted",  // Lua and R
});
// clang-format on
/// These mean a crash on standard error only, since the reason for a refusal may hold them too.
constexpr auto error_marks = std::to_array<std::string_view>(
    {"\n    at ", "Fatal error", ": line ", ": not found", "No such file or directory",
     "Permission denied", "No space left on device", "Cannot allocate memory"});

bool has_mark(const std::string& text, std::span<const std::string_view> marks) {
  const std::string lines = '\n' + text;
  return std::ranges::any_of(marks, [&](auto mark) { return lines.contains(mark); });
}

std::string last_bytes(std::string_view text, std::size_t count) {
  return std::string(text.substr(text.size() - std::min(text.size(), count)));
}

/// What a command has printed. A refusal gives its reason first, and a crash names its cause last.
struct command_output {
  std::string stdout_start;
  std::string stdout_end;
  std::string stderr_end;

  void add(const std::string& out, const std::string& errors) {
    stdout_start.append(out, 0, kept_output_bytes - stdout_start.size());
    stdout_end = last_bytes(stdout_end + out, kept_output_bytes);
    stderr_end = last_bytes(stderr_end + errors, kept_output_bytes);
  }

  /// Whether the output looks like a crash. Interpreters exit with 1 on an uncaught error, as a
  /// check does to refuse. Warnings on standard error beside a reason are no crash.
  bool shows_crash() const {
    return has_mark(stdout_end, stack_trace_marks) || has_mark(stderr_end, stack_trace_marks) ||
           has_mark(stderr_end, error_marks) ||
           (trim(stdout_start).empty() && !trim(stderr_end).empty());
  }

  /// Throws `unavailable`, with the end of the stream that explains the failure.
  [[noreturn]] void fail_with(const std::string& how) const {
    const auto& stream = has_mark(stdout_end, stack_trace_marks) ? stdout_end : stderr_end;
    std::string cause = last_bytes(trim(stream), logged_error_bytes);
    std::ranges::replace(cause, '\n', ' ');
    command_unanswered(cause.empty() ? how : how + ": " + cause);
  }
};

/// The server keeps both ends open. So a command that stops reading raises no SIGPIPE.
struct command_pipe {
  owned_fd reading;
  owned_fd writing;

  static command_pipe open(bool server_writes) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0)
      command_unanswered(std::generic_category().message(errno));
    ::fcntl(ends.at(server_writes ? 1 : 0), F_SETFL, O_NONBLOCK);
    return {owned_fd(ends[0]), owned_fd(ends[1])};
  }

  /// Returns the bytes that are waiting in the pipe, without blocking.
  std::string drain() const {
    std::array<char, 65'536> buffer;
    const ssize_t count = ::read(reading.get(), buffer.data(), buffer.size());
    return {buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
  }
};

std::vector<char*> argument_vector(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (auto& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Returns the command's few variables. The server's own environment may hold secrets.
std::vector<std::string> command_environment(const upload& row) {
  std::vector<std::string> variables{"UPLOAD_ID=" + row.id.text(), "UPLOAD_TENANT=" + row.tenant,
                                     "UPLOAD_SIZE=" + std::to_string(row.length.value_or(0)),
                                     "UPLOAD_SHA256=" + to_hex(row.digest),
                                     "UPLOAD_METADATA=" + row.metadata.encoded()};
  for (const char* name : {"PATH", "HOME", "LANG", "TMPDIR"})
    if (const char* value = std::getenv(name)) variables.push_back(std::string(name) + '=' + value);
  return variables;
}

void require_program(const std::string& name) {
  const char* path = std::getenv("PATH");
  std::vector<std::string> places{""};
  if (!name.contains('/'))
    boost::split(places, std::string(path != nullptr ? path : "/bin:/usr/bin"),
                 boost::is_any_of(":"));
  for (const auto& place : places) {
    const auto file = std::filesystem::path(place) / name;
    if (::access(file.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(file)) return;
  }
  fail(errc::invalid_request,
       "The checking command " + printable(name) + " does not exist, or is not executable.");
}

/// A command in a process group of its own, which ends with this object.
class running_command : boost::noncopyable {
 public:
  running_command(std::vector<std::string> command, std::vector<std::string> variables,
                  const std::array<int, 3>& streams) {
    posix_spawn_file_actions_t files;
    ::posix_spawn_file_actions_init(&files);
    for (int stream = 0; stream < 3; ++stream)
      ::posix_spawn_file_actions_adddup2(&files, streams.at(stream), stream);
    ::posix_spawn_file_actions_addclosefrom_np(&files, 3);
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    sigset_t signals;
    ::sigemptyset(&signals);
    ::posix_spawnattr_setsigmask(&attributes, &signals);
    ::sigfillset(&signals);
    ::posix_spawnattr_setsigdefault(&attributes, &signals);
    ::posix_spawnattr_setflags(
        &attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    const int reason =
        ::posix_spawnp(&process_, command.front().c_str(), &files, &attributes,
                       argument_vector(command).data(), argument_vector(variables).data());
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&files);
    if (reason != 0)
      command_unanswered(command.front() + ": " + std::generic_category().message(reason));
  }

  // Kills the process group, then reaps the command, so that its id cannot have been reused.
  ~running_command() {
    ::kill(-process_, SIGKILL);
    ::kill(process_, SIGKILL);
    while (::waitpid(process_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }

  /// Returns the exit status, or nothing while it runs. A signal gives 128 plus its number.
  std::optional<int> exit_status() const {
    siginfo_t info{};
    if (::waitid(P_PID, static_cast<id_t>(process_), &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
        info.si_pid == 0)
      return std::nullopt;
    return info.si_status + (info.si_code == CLD_EXITED ? 0 : 128);
  }

 private:
  pid_t process_ = 0;
};

/// Writes content to a pipe as it finds room, and closes it at the end.
class pipe_feeder {
 public:
  explicit pipe_feeder(content_reader& content) : content_(content) {}

  void feed(owned_fd& sink) {
    if (waiting_.empty()) {
      waiting_ = {chunk_.data(), content_.read(offset_, chunk_)};
      offset_ += waiting_.size();
    }
    if (waiting_.empty()) return sink.close();
    const ssize_t count = ::write(sink.get(), waiting_.data(), waiting_.size());
    if (count > 0) waiting_.remove_prefix(static_cast<std::size_t>(count));
  }

 private:
  content_reader& content_;
  std::string chunk_ = std::string(command_chunk_bytes, '\0');
  std::string_view waiting_;
  std::uint64_t offset_ = 0;
};

class command_check final : public check {
 public:
  command_check(std::vector<std::string> command, duration timeout)
      : command_(std::move(command)), timeout_(timeout) {}

  bool applies_to(const upload& /*row*/) const override { return true; }

  void examine(const upload& row, content_reader& content) override {
    note_blocking_call();
    const time_limit limit(timeout_);
    auto input = command_pipe::open(true);
    const auto output = command_pipe::open(false);
    const auto errors = command_pipe::open(false);
    const running_command child(command_, command_environment(row),
                                {input.reading.get(), output.writing.get(), errors.writing.get()});
    pipe_feeder feeder(content);
    command_output printed;
    std::optional<int> status;
    while (!status) {
      if (limit.left_ms() == 0) printed.fail_with("timed out");
      std::array<pollfd, 3> watched{{{.fd = input.writing.get(), .events = POLLOUT},
                                     {.fd = output.reading.get(), .events = POLLIN},
                                     {.fd = errors.reading.get(), .events = POLLIN}}};
      ::poll(watched.data(), watched.size(), exit_poll_ms);
      if (watched[0].revents != 0) feeder.feed(input.writing);
      status = child.exit_status();
      printed.add(output.drain(), errors.drain());
    }
    if (*status == 1 && !printed.shows_crash()) reject_with(printed.stdout_start);
    if (*status != 0) printed.fail_with("status " + std::to_string(*status));
  }

 private:
  std::vector<std::string> command_;
  duration timeout_;
};

}  // namespace

std::shared_ptr<check> make_command_check(std::vector<std::string> command, duration timeout) {
  require_program(command.at(0));
  // If SIGCHLD was inherited as ignored, the server could not learn a child's exit status.
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
  return std::make_shared<command_check>(std::move(command), timeout);
}

}  // namespace berth
