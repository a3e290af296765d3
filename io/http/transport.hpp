#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace berth::http {

/// What keeps a transport from going on.
enum class obstacle : std::uint8_t { none, unreadable, unwritable, closed };

/// Either some bytes were moved, or there is an obstacle.
struct moved {
  std::size_t size = 0;
  obstacle blocked = obstacle::none;
};

/// Bytes over a non-blocking socket that it does not own. No call waits for the peer. After an
/// obstacle, a write is repeated with the same bytes.
class transport {
 public:
  virtual ~transport() = default;
  virtual moved read(std::span<char> buffer) = 0;
  /// With `more`, the bytes may wait for those of the next write.
  virtual moved write(std::string_view content, bool more) = 0;
  virtual moved send_file(int file, std::uint64_t offset, std::size_t size) = 0;
  /// Whether a read may succeed although the socket has nothing new.
  virtual bool holds_input() const = 0;
  /// Tells the peer that nothing follows.
  virtual void end_output() = 0;
};

std::unique_ptr<transport> make_plain_transport(int socket);

}  // namespace berth::http
