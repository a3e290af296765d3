#include "io/telemetry/logging.hpp"

#include <spdlog/details/null_mutex.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

#include "base/encoding.hpp"
#include "base/time.hpp"

namespace berth::telemetry {
namespace {

constexpr std::size_t log_buffer_bytes = std::size_t{4} << 20;
constexpr std::size_t log_value_bytes = 2048;
/// The pause after a write, so that a busy server makes one system call for many lines.
constexpr std::chrono::milliseconds log_write_pause{10};

/// Writes lines to standard error in batches, on a thread of its own. spdlog's asynchronous logger
/// wakes its thread and makes a system call for every line, which costs far more CPU time.
class log_buffer {
 public:
  /// Returns the one buffer. It is never destroyed, as its thread may be stuck writing at exit.
  static log_buffer& instance() {
    static auto* const only = new log_buffer;
    return *only;
  }

  void add(std::string_view line) {
    const std::lock_guard lock(mutex_);
    if (waiting_.size() + line.size() > log_buffer_bytes) {
      ++dropped;
      return;
    }
    waiting_ += line;
    if (!std::exchange(busy_, true)) changed_.notify_all();
  }

  void flush() {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, std::chrono::seconds{1}, [this] { return !busy_; });
  }

  std::atomic<log_format> format = log_format::text;
  std::atomic<std::uint64_t> dropped = 0;

 private:
  /// Starts the writing thread, with SIGPIPE and the server's signals blocked on it.
  log_buffer() {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    std::thread([this] { write_forever(); }).detach();
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  void take(std::string& lines) {
    std::unique_lock lock(mutex_);
    busy_ = !waiting_.empty();
    changed_.notify_all();
    changed_.wait(lock, [this] { return busy_; });
    lines.swap(waiting_);
  }

  [[noreturn]] void write_forever() {
    for (std::string lines;; lines.clear()) {
      take(lines);
      for (std::string_view rest = lines; !rest.empty();) {
        const ssize_t written = ::write(STDERR_FILENO, rest.data(), rest.size());
        if (written > 0)
          rest.remove_prefix(static_cast<std::size_t>(written));
        else if (errno == EAGAIN)
          std::this_thread::sleep_for(log_write_pause);
        else
          break;
      }
      std::this_thread::sleep_for(log_write_pause);
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string waiting_;
  bool busy_ = false;
};

void append_log_text(std::string& line, std::string_view text, log_format format) {
  const bool plain = text.size() <= log_value_bytes && std::ranges::all_of(text, [](char each) {
                       return each > ' ' && each <= '~' && each != '"' && each != '\\';
                     });
  const bool quoted = !plain || format == log_format::json;
  if (quoted) line += '"';
  if (plain) {
    line += text;
  } else {
    for (const char each : printable(text, log_value_bytes)) {
      if (each == '"' || each == '\\') line += '\\';
      line += each;
    }
  }
  if (quoted) line += '"';
}

void append_log_field(std::string& line, const log_field& field, log_format format) {
  const auto* text = std::get_if<std::string_view>(&field.value);
  if (text != nullptr && text->empty()) return;
  const bool json = format == log_format::json;
  if (json) line += line.empty() ? "{\"" : ",\"";
  if (!json && !line.empty()) line += ' ';
  line.append(field.name).append(json ? "\":" : "=");
  if (text != nullptr)
    append_log_text(line, *text, format);
  else
    line += std::to_string(std::get<std::uint64_t>(field.value));
}

class log_event_sink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
  void sink_it_(const spdlog::details::log_msg& message) override {
    log_event(message.level, {message.payload.data(), message.payload.size()});
  }
  void flush_() override { log_buffer::instance().flush(); }
};

}  // namespace

logging::logging(std::string_view level, log_format format) {
  log_buffer::instance().format = format;
  spdlog::set_default_logger(
      std::make_shared<spdlog::logger>("berth", std::make_shared<log_event_sink>()));
  spdlog::set_level(spdlog::level::from_str(std::string(level)));
}

logging::~logging() {
  log_buffer::instance().flush();
}

void log_event(spdlog::level::level_enum level, std::string_view message,
               std::initializer_list<log_field> fields) {
  if (!spdlog::default_logger_raw()->should_log(level)) return;
  log_buffer& buffer = log_buffer::instance();
  const log_format format = buffer.format;
  const auto level_name = spdlog::level::to_string_view(level);
  const std::string time = to_rfc3339(system_time());
  std::string line;
  line.reserve(320);
  append_log_field(line, {"time", time}, format);
  append_log_field(line, {"level", std::string_view(level_name.data(), level_name.size())}, format);
  append_log_field(line, {"message", message}, format);
  for (const log_field& field : fields) append_log_field(line, field, format);
  line += format == log_format::json ? "}\n" : "\n";
  buffer.add(line);
}

std::uint64_t dropped_log_lines() {
  return log_buffer::instance().dropped;
}

}  // namespace berth::telemetry
