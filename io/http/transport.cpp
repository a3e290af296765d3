#include "io/http/transport.hpp"

#include <sys/sendfile.h>
#include <sys/socket.h>

#include <cerrno>

namespace berth::http {
namespace {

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
    auto position = static_cast<off_t>(offset);
    return outcome(::sendfile(socket_, file, &position, size), io_status::want_write);
  }

  void end_output() override { ::shutdown(socket_, SHUT_WR); }

 private:
  static io_result outcome(ssize_t count, io_status if_busy) {
    if (count > 0) return {.size = static_cast<std::size_t>(count)};
    return {.status =
                count < 0 && (errno == EAGAIN || errno == EINTR) ? if_busy : io_status::closed};
  }

  int socket_;
};

}  // namespace

std::unique_ptr<transport> make_plain_transport(int socket) {
  return std::make_unique<plain_transport>(socket);
}

}  // namespace berth::http
