#include "io/http/transport.hpp"

#include <sys/sendfile.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/event_loop.hpp"
#include "io/http/page_cache.hpp"

namespace berth::http {
namespace {

/// Up to this size, copying bytes is cheaper than asking whether they are cached.
constexpr std::size_t largest_read_bytes = std::size_t{32} << 10;

class plain_transport final : public transport {
 public:
  explicit plain_transport(int socket) : socket_(socket) {}

  io_result read(std::span<char> buffer) override {
    return outcome(::recv(socket_, buffer.data(), buffer.size(), 0), io_status::want_read);
  }

  io_result write(std::string_view content, bool more) override {
    const int flags = MSG_NOSIGNAL | (more ? MSG_MORE : 0);
    return outcome(::send(socket_, content.data(), content.size(), flags), io_status::want_write);
  }

  io_result send_file(int file, std::uint64_t offset, std::size_t size) override {
    note_blocking_call();
    return send_range(file, offset, size);
  }

  std::optional<io_result> send_cached(int file, std::uint64_t offset, std::size_t size) override {
    if (size <= largest_read_bytes) return transport::send_cached(file, offset, size);
    size = std::min(size, max_cached_piece_bytes);
    if (!is_cached(file, offset, size)) return std::nullopt;
    return send_range(file, offset, size);
  }

  void end_output() override { ::shutdown(socket_, SHUT_WR); }

 private:
  io_result send_range(int file, std::uint64_t offset, std::size_t size) const {
    auto position = static_cast<off_t>(offset);
    return outcome(::sendfile(socket_, file, &position, size), io_status::want_write);
  }

  static io_result outcome(ssize_t count, io_status if_busy) {
    if (count > 0) return {.size = static_cast<std::size_t>(count)};
    return {.status =
                count < 0 && (errno == EAGAIN || errno == EINTR) ? if_busy : io_status::closed};
  }

  int socket_;
};

}  // namespace

std::span<char> transport::scratch(std::size_t size) {
  thread_local std::array<char, std::size_t{128} << 10> memory;
  return std::span(memory).first(std::min(size, memory.size()));
}

std::optional<io_result> transport::send_cached(int file, std::uint64_t offset, std::size_t size) {
  const std::span<char> piece = scratch(size);
  if (!read_cached(file, offset, piece)) return std::nullopt;
  return write({piece.data(), piece.size()}, false);
}

std::unique_ptr<transport> make_plain_transport(int socket) {
  return std::make_unique<plain_transport>(socket);
}

}  // namespace berth::http
