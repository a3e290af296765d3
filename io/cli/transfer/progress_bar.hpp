#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <thread>

namespace berth::cli {

/// Draws a line on standard error, if that is a terminal. All other output goes through here, so
/// that it never lands in the middle of the line. Calls may come from any thread.
class progress_bar {
 public:
  /// `quiet` leaves out the line and the notes, but no result or problem.
  explicit progress_bar(bool quiet);

  void expect(std::uint64_t bytes, std::uint64_t files);
  /// Adds one file to the total, for a command that finds its files as it goes.
  void expect_file(std::uint64_t bytes) {
    bytes_in_all_ += bytes;
    ++files_in_all_;
  }
  void add_bytes(std::int64_t bytes) { bytes_done_ += bytes; }
  /// Counts bytes that were there already, and leaves them out of the speed.
  void skip_bytes(std::int64_t bytes);
  void add_file() { ++files_done_; }

  /// Prints a line on standard output.
  void result(const std::string& line);
  /// These print a line on standard error.
  void note(const std::string& line);
  void problem(const std::string& line);

 private:
  void draw_until(const std::stop_token& stop);
  std::string text(std::size_t columns) const;
  void erase();

  bool quiet_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  std::atomic<std::int64_t> bytes_done_ = 0;
  std::atomic<std::int64_t> bytes_skipped_ = 0;
  std::atomic<std::uint64_t> bytes_in_all_ = 0;
  std::atomic<std::uint64_t> files_done_ = 0;
  std::atomic<std::uint64_t> files_in_all_ = 0;

  std::mutex mutex_;
  bool drawn_ = false;
  std::jthread drawer_;
};

}  // namespace berth::cli
