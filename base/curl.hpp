#pragma once

// berth's only use of libcurl: blocking HTTP requests over connections that are kept and reused.
// Redirects are not followed.

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <span>

#include "base/idle_pool.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace berth::curl {

/// Why a response did not arrive whole.
enum class fault : std::uint8_t { none, network, untrusted, unsupported_protocol, too_long };

struct response {
  long status = 0;
  /// Names are in lower case.
  header_list headers;
  std::string body;
  /// The whole header of the final response has arrived, even if a fault followed.
  bool has_header = false;
  curl::fault fault = fault::none;
  std::string fault_text;

  bool ok() const { return status >= 200 && status < 300; }
};

/// A timeout or buffer size of zero leaves libcurl's default, as does an empty string.
struct request {
  std::string method = "GET";
  std::string url;
  /// Whole lines, such as `Content-Type: application/json`.
  std::vector<std::string> headers;
  /// The pieces of the body, which must outlive the transfer.
  std::span<const std::string_view> body;
  /// If this is set, it supplies a body of `source_length` bytes, and `body` must be empty. Each
  /// call puts the next bytes into the given buffer, and returns how many it put there.
  std::function<std::size_t(std::span<char>)> source;
  std::uint64_t source_length = 0;
  /// Restarts `source`, so that libcurl can repeat the request if a kept connection has died.
  std::function<void()> rewind;
  /// Takes the body of a successful response piece by piece, in place of `response::body`.
  std::function<void(const response&, std::string_view)> sink;
  /// The limit of `response::body`. A longer body is cut off there, with the fault `too_long`.
  std::size_t max_body_bytes = 0;

  duration connect_timeout{};
  duration total_timeout{};
  /// The transfer fails if no byte of a body is sent or received for this long.
  duration stall_timeout{};
  long send_buffer_bytes = 0;
  long receive_buffer_bytes = 0;
  std::string user_agent;
  /// A file of CA certificates to trust in place of the system's.
  std::string ca_file;
  /// The one public key to accept, in place of the checks of certificate chain and host name.
  std::string pinned_key;
  /// Whether to use a proxy that the environment names.
  bool may_use_proxy = true;
  bool http1_only = false;
  /// Leaves `.` and `..` in the path.
  bool path_as_is = false;
  bool tcp_keepalive = false;
};

struct handles;

/// Keeps connections open between transfers, which it must outlive. Threads may share it.
class pool {
 public:
  explicit pool(std::size_t max_idle = SIZE_MAX);

  /// Makes one request, and waits for all of the response. See `transfer::finish`.
  response send(request wanted);
  /// Makes every running or later transfer of this pool fail within 100 ms.
  void stop() { stopped_ = true; }
  bool stopped() const { return stopped_; }

 private:
  friend class transfer;

  idle_pool<handles> idle_;
  std::atomic<bool> stopped_ = false;
};

/// One request under way, which advances only during a call. So the caller sets the pace. A failure
/// is recorded in the response. The calls throw only what `source` or `sink` throw.
class transfer {
 public:
  transfer(pool& connections, request wanted);
  ~transfer();

  /// Waits until the body of the response begins, or the transfer ends.
  void await_header();
  /// Fills `buffer` from the body, unless the body ends first, and returns the count.
  std::size_t read(std::span<char> buffer);
  /// Passes the rest of the body to the request's `sink`, or else collects it in the response.
  response& finish();
  const response& received() const { return response_; }

 private:
  void set_options();
  void set_method_and_body();
  template <class Condition>
  void run_until(Condition is_satisfied);
  void step();
  std::int64_t bytes_moved() const;
  void end(fault cause, const char* text);

  template <auto Method>
  static std::size_t callback(char* data, std::size_t one, std::size_t size, void* self);
  std::size_t on_header(std::span<char> data);
  std::size_t on_receive(std::span<char> data);
  std::size_t on_send(std::span<char> buffer);
  std::size_t fill_reader(std::string_view data);

  pool& pool_;
  idle_pool<handles>::loan handles_;
  request request_;
  response response_;
  std::exception_ptr thrown_;
  /// How far the request's `body` has been sent.
  std::size_t piece_ = 0;
  std::size_t offset_in_piece_ = 0;
  /// The unfilled part of the buffer of `read`, and the bytes that arrived beyond it.
  std::span<char> unfilled_;
  std::string surplus_;
  bool is_finishing_ = false;
  bool is_paused_ = false;
  bool has_ended_ = false;
};

/// `scheme://host:port` in lower case, or empty if `url` is not a URL.
std::string origin_of(const std::string& url);

/// Makes an absolute URL of a `Location`, which may be relative to `base`.
std::string resolved_url(const std::string& base, const std::string& location);

}  // namespace berth::curl
