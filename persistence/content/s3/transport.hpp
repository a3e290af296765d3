#pragma once

// HTTP over libcurl, on connections that are kept and reused.

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "messages/ids.hpp"
#include "persistence/content/s3/signature.hpp"

namespace berth::s3 {

struct http_request {
  std::string method = "GET";
  std::string url;
  fields headers;
  /// Must outlive the exchange.
  std::span<const std::string_view> body;
  /// The exchange fails after so long without a byte in either direction.
  duration patience{};
  bool may_use_proxy = true;
};

class transport;

/// One request under way. The calls block, and throw `unavailable` if the connection fails.
class exchange {
 public:
  exchange(transport& pool, const http_request& request);
  exchange(const exchange&) = delete;
  exchange& operator=(const exchange&) = delete;
  ~exchange();

  /// Waits for the header of the response.
  long status();
  /// Empty if the response has no such header. Follows `status`.
  std::string header(const char* name) const;
  /// Fills `buffer`, unless the body ends first.
  std::size_t read(std::span<char> buffer);
  /// What is left of a body that belongs in memory.
  std::string read_rest();

 private:
  friend class transport;
  class connection;

  transport& pool_;
  std::unique_ptr<connection> connection_;
};

/// May be called from any thread, and outlives its exchanges.
class transport {
 public:
  /// `ca_bundle` replaces the system's certificates, unless it is empty.
  explicit transport(std::string ca_bundle);
  transport(const transport&) = delete;
  transport& operator=(const transport&) = delete;
  ~transport();

  /// Fails every exchange within a moment, now and later.
  void stop() { stopped_ = true; }
  bool stopped() const { return stopped_; }

 private:
  friend class exchange;

  std::string ca_bundle_;
  std::atomic<bool> stopped_ = false;
  std::mutex mutex_;
  std::vector<std::unique_ptr<exchange::connection>> idle_;
};

}  // namespace berth::s3
