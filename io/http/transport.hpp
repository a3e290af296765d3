#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

namespace berth::http {

/// Why a read or a write transferred no bytes. With TLS, a read may want to write, and the reverse.
enum class io_status : std::uint8_t { ok, want_read, want_write, closed };

/// The status is `ok` exactly if some bytes were transferred.
struct io_result {
  std::size_t size = 0;
  io_status status = io_status::ok;
};

/// Reads and writes a non-blocking socket that it does not own, with or without TLS. No call waits
/// for the peer. A caller whose write had to wait must repeat it with the same bytes.
class transport {
 public:
  virtual ~transport() = default;
  virtual io_result read(std::span<char> buffer) = 0;
  /// Writes what the socket takes. With `more`, the kernel may hold the bytes for the next write.
  virtual io_result write(std::string_view content, bool more) = 0;
  /// Sends the start of a range of a file. It may wait for the storage, so no event loop calls it.
  virtual io_result send_file(int file, std::uint64_t offset, std::size_t size) = 0;
  /// The same for an event loop. Returns nothing unless the bytes are in the page cache.
  virtual std::optional<io_result> send_cached(int file, std::uint64_t offset, std::size_t size);
  /// Whether a read may succeed although the socket has nothing new.
  bool holds_input() const { return holds_input_; }
  /// Tells the peer that nothing follows.
  virtual void end_output() = 0;

 protected:
  /// This thread's memory for the first bytes of a file's range. What the socket does not take is
  /// read again next time, so a stalled peer holds no buffer.
  static std::span<char> scratch(std::size_t size);

  bool holds_input_ = false;
};

std::unique_ptr<transport> make_plain_transport(int socket);

}  // namespace berth::http
