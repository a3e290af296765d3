#include "meter.hpp"

#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <nlohmann/json.hpp>

namespace berth::bench {
namespace {

std::string process_file(int pid, const std::string& name) {
  return "/proc/" + std::to_string(pid) + "/" + name;
}

std::vector<int> with_children(const std::vector<int>& parents) {
  auto all = parents;
  for (int parent : parents) {
    std::ifstream children(process_file(parent, "task/" + std::to_string(parent) + "/children"));
    for (int child = 0; children >> child;) all.push_back(child);
  }
  return all;
}

double cpu_seconds_of(const std::vector<int>& processes) {
  double sum = 0;
  for (int pid : processes) {
    clockid_t clock{};
    timespec used{};
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
      throw std::runtime_error("There is no process " + std::to_string(pid) + ".");
    sum += static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
  }
  return sum;
}

void reset_peak_memory(int pid) {
  std::ofstream(process_file(pid, "clear_refs")) << "5";
}

double peak_mib_of(int pid) {
  std::ifstream status(process_file(pid, "status"));
  double kib = 0;
  for (std::string word; status >> word;)
    if (word == "VmHWM:") status >> kib;
  return kib / 1024;
}

}  // namespace

double seconds_since(steady::time_point start) {
  return std::chrono::duration<double>(steady::now() - start).count();
}

void meter::start() {
  processes_ = with_children(work_.pids);
  for (int pid : processes_) reset_peak_memory(pid);
  server_cpu_seconds_ = -cpu_seconds_of(processes_);
  own_cpu_seconds_ = -cpu_seconds_of({getpid()});
  started_ = steady::now();
}

std::optional<transfer> meter::next() {
  std::scoped_lock lock(mutex_);
  if (issued_ >= work_.count || (issued_ > 0 && seconds_since(started_) >= work_.seconds))
    return std::nullopt;
  return transfer{.index = issued_++, .began = steady::now()};
}

void meter::finish(transfer done, std::uint64_t bytes) {
  std::scoped_lock lock(mutex_);
  latencies_ms_.push_back(seconds_since(done.began) * 1000);
  bytes_ += bytes;
  if (!done.location.empty()) uploads_.push_back(std::move(done));
}

void meter::stop() {
  seconds_ = seconds_since(started_);
  server_cpu_seconds_ += cpu_seconds_of(processes_);
  own_cpu_seconds_ += cpu_seconds_of({getpid()});
  for (int pid : processes_) peak_mib_ += peak_mib_of(pid);
  std::ranges::sort(latencies_ms_);
}

std::vector<transfer> meter::to_check() const {
  std::vector<transfer> chosen(std::min(work_.checked, uploads_.size()));
  for (std::size_t i = 0; i < chosen.size(); ++i)
    chosen[i] = uploads_[i * uploads_.size() / chosen.size()];
  return chosen;
}

nlohmann::json meter::report() const {
  auto files = latencies_ms_.size();
  auto mib = static_cast<double>(bytes_) / (1 << 20);
  nlohmann::json figures{{"seconds", seconds_},
                         {"files", files},
                         {"mib", mib},
                         {"files_per_s", static_cast<double>(files) / seconds_},
                         {"mib_per_s", mib / seconds_},
                         {"p50_ms", latencies_ms_.at(files / 2)},
                         {"p99_ms", latencies_ms_.at(files * 99 / 100)},
                         {"generator_cpu_s", own_cpu_seconds_}};
  if (!processes_.empty())
    figures.update({{"server_cpu_s", server_cpu_seconds_}, {"peak_mib", peak_mib_}});
  return figures;
}

}  // namespace berth::bench
