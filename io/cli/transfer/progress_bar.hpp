#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <string>
#include <thread>

namespace berth::cli {

/// One line on standard error, if that is a terminal. All other output goes through here, so that
/// it never lands in the middle of the line. Calls may come from any thread.
class progress_bar {
 public:
  /// `quiet` leaves out the line and the notes, but no result or problem.
  explicit progress_bar(bool quiet);
  ~progress_bar();
  progress_bar(const progress_bar&) = delete;
  progress_bar& operator=(const progress_bar&) = delete;

  void expect(std::uint64_t bytes, std::uint64_t files);
  /// One more file, where they are found as the work goes on.
  void expect_file(std::uint64_t bytes) {
    bytes_in_all_ += bytes;
    ++files_in_all_;
  }
  void add_bytes(std::int64_t bytes) { bytes_done_ += bytes; }
  /// Bytes that were there already, and say nothing about the speed.
  void skip_bytes(std::int64_t bytes);
  void add_file() { ++files_done_; }

  /// A line for standard output.
  void result(const std::string& line);
  /// Lines for standard error.
  void note(const std::string& line);
  void problem(const std::string& line);

 private:
  void draw_until_stopped();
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
  std::condition_variable stop_;
  bool stopped_ = false;
  bool drawn_ = false;
  std::thread drawer_;
};

}  // namespace berth::cli
