#include "io/http/transport.hpp"

#include <sys/sendfile.h>
#include <sys/socket.h>

#include <cerrno>

namespace berth::http {
namespace {

class plain_transport final : public transport {
 public:
  explicit plain_transport(int socket) : socket_(socket) {}

  moved read(std::span<char> buffer) override {
    return outcome(::recv(socket_, buffer.data(), buffer.size(), 0), obstacle::unreadable);
  }

  moved write(std::string_view content, bool more) override {
    const int flags = MSG_NOSIGNAL | (more ? MSG_MORE : 0);
    return outcome(::send(socket_, content.data(), content.size(), flags), obstacle::unwritable);
  }

  moved send_file(int file, std::uint64_t offset, std::size_t size) override {
    auto position = static_cast<off_t>(offset);
    return outcome(::sendfile(socket_, file, &position, size), obstacle::unwritable);
  }

  bool holds_input() const override { return false; }
  void end_output() override { ::shutdown(socket_, SHUT_WR); }

 private:
  static moved outcome(ssize_t count, obstacle passing) {
    if (count > 0) return {.size = static_cast<std::size_t>(count)};
    return {.blocked =
                count < 0 && (errno == EAGAIN || errno == EINTR) ? passing : obstacle::closed};
  }

  int socket_;
};

}  // namespace

std::unique_ptr<transport> make_plain_transport(int socket) {
  return std::make_unique<plain_transport>(socket);
}

}  // namespace berth::http
