#include "io/cli/transfer/progress_bar.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <iostream>
#include <utility>

#include "config/values.hpp"

namespace berth::cli {
namespace {

constexpr std::chrono::milliseconds redraw_interval{100};

std::size_t terminal_columns() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string time_left_text(std::uint64_t seconds) {
  const auto pair = [](std::uint64_t first, const char* unit, std::uint64_t second) {
    return std::to_string(first) + unit + (second < 10 ? "0" : "") + std::to_string(second);
  };
  if (seconds >= 3600) return pair(seconds / 3600, "h", seconds / 60 % 60) + "m left";
  if (seconds >= 60) return pair(seconds / 60, "m", seconds % 60) + "s left";
  return std::to_string(seconds) + "s left";
}

}  // namespace

progress_bar::progress_bar(bool quiet) : quiet_(quiet) {
  if (!quiet && ::isatty(STDERR_FILENO) != 0)
    drawer_ = std::jthread([this](const std::stop_token& stop) { draw_until(stop); });
}

void progress_bar::expect(std::uint64_t bytes, std::uint64_t files) {
  bytes_in_all_ = bytes;
  files_in_all_ = files;
}

void progress_bar::skip_bytes(std::int64_t bytes) {
  bytes_done_ += bytes;
  bytes_skipped_ += std::max<std::int64_t>(bytes, 0);
}

void progress_bar::result(const std::string& line) {
  const std::scoped_lock lock(mutex_);
  erase();
  std::cout << line << '\n' << std::flush;
}

void progress_bar::note(const std::string& line) {
  if (!quiet_) problem(line);
}

void progress_bar::problem(const std::string& line) {
  const std::scoped_lock lock(mutex_);
  erase();
  std::cerr << "berth: " + line + '\n';
}

void progress_bar::draw_until(const std::stop_token& stop) {
  std::condition_variable_any timer;
  std::unique_lock lock(mutex_);
  while (!timer.wait_for(lock, stop, redraw_interval, [&] { return stop.stop_requested(); })) {
    std::cerr << '\r' + text(terminal_columns() - 1) + "\x1b[K";
    drawn_ = true;
  }
  erase();
}

std::string progress_bar::text(std::size_t columns) const {
  const auto done = static_cast<std::uint64_t>(std::max<std::int64_t>(bytes_done_, 0));
  const std::uint64_t total = bytes_in_all_;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - began_;
  const auto moved = std::max<std::int64_t>(bytes_done_ - bytes_skipped_, 0);
  const auto rate = static_cast<std::uint64_t>(static_cast<double>(moved) / elapsed.count());
  // A stream's length is not known.
  const bool bounded = total > 0 && done <= total;

  auto figures = config::format_size(done);
  if (bounded) figures += " of " + config::format_size(total);
  if (files_in_all_ > 1) {
    figures += "  " + std::to_string(files_done_) + "/" + std::to_string(files_in_all_) + " files";
  }
  figures += "  " + config::format_size(rate) + "/s";
  if (!bounded) return figures.substr(0, columns);
  if (rate > 0) figures += "  " + time_left_text((total - done) / rate);

  const double share = static_cast<double>(done) / static_cast<double>(total);
  std::string bar(columns / 4, ' ');
  std::fill_n(bar.begin(), static_cast<std::size_t>(share * static_cast<double>(bar.size())), '=');
  const auto percent = std::to_string(static_cast<int>(share * 100));
  return ('[' + bar + "] " + percent + "%  " + figures).substr(0, columns);
}

void progress_bar::erase() {
  if (std::exchange(drawn_, false)) std::cerr << "\r\x1b[K";
}

}  // namespace berth::cli
