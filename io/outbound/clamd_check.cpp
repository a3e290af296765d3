#include <arpa/inet.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <charconv>
#include <cstring>
#include <system_error>

#include "io/outbound/checks.hpp"
#include "io/outbound/timed_io.hpp"
#include "messages/encoding.hpp"

// clamd's INSTREAM: chunks that each follow their big-endian length, then an empty one. The reply
// is "stream: OK", "stream: NAME FOUND" or "REASON ERROR", and ends with NUL.

namespace berth {
namespace {

constexpr std::size_t clamd_chunk_bytes = std::size_t{256} << 10;
constexpr std::size_t longest_clamd_reply = 1024;

[[noreturn]] void clamd_unanswered(const std::string& detail) {
  fail(errc::unavailable, "The virus scanner gave no usable answer.", "clamd: " + detail);
}

void await_clamd(const channel& link, short event, const time_limit& limit) {
  pollfd watched{.fd = link.get(), .events = event};
  while (limit.left_ms() > 0)
    if (::poll(&watched, 1, limit.left_ms()) > 0) return;
  clamd_unanswered("timed out");
}

/// On failure the channel is closed, and `reason` says why.
channel dial_clamd(const sockaddr* address, socklen_t size, const time_limit& limit, int& reason) {
  channel link(::socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  reason = link.get() >= 0 && ::connect(link.get(), address, size) == 0 ? 0 : errno;
  if (reason == EINPROGRESS) {
    await_clamd(link, POLLOUT, limit);
    socklen_t reason_size = sizeof reason;
    ::getsockopt(link.get(), SOL_SOCKET, SO_ERROR, &reason, &reason_size);
  }
  if (reason != 0) link.close();
  return link;
}

bool is_port_number(const std::string& text) {
  std::uint16_t port = 0;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data(), end, port).ptr == end && port != 0;
}

class clamd_address {
 public:
  explicit clamd_address(const std::string& text) {
    const auto colon = text.rfind(':');
    if (text.find('/') != std::string::npos && text.find("://") == std::string::npos &&
        text.size() < sizeof local_.sun_path) {
      text.copy(local_.sun_path, text.size());
      return;
    }
    if (colon == std::string::npos || colon == 0 || !is_port_number(text.substr(colon + 1)) ||
        text.find('/') != std::string::npos)
      fail(errc::invalid_request,
           "clamd's address must be HOST:PORT, or a socket's path of at most 107 bytes.");
    host_ = text.front() == '[' ? text.substr(1, colon - 2) : text.substr(0, colon);
    port_ = text.substr(colon + 1);
  }

  channel connect(const time_limit& limit) const {
    int reason = 0;
    channel link = port_.empty() ? dial_clamd(reinterpret_cast<const sockaddr*>(&local_),
                                              sizeof local_, limit, reason)
                                 : connect_by_name(limit, reason);
    if (link.get() < 0) clamd_unanswered(std::generic_category().message(reason));
    return link;
  }

 private:
  channel connect_by_name(const time_limit& limit, int& reason) const {
    const addrinfo wanted{.ai_socktype = SOCK_STREAM};
    addrinfo* first = nullptr;
    if (const int code = ::getaddrinfo(host_.c_str(), port_.c_str(), &wanted, &first); code != 0)
      clamd_unanswered(::gai_strerror(code));
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
    for (const addrinfo* one = first; one != nullptr; one = one->ai_next)
      if (channel link = dial_clamd(one->ai_addr, one->ai_addrlen, limit, reason); link.get() >= 0)
        return link;
    return channel();
  }

  sockaddr_un local_{.sun_family = AF_UNIX};
  std::string host_;
  std::string port_;
};

/// False if clamd has hung up. It says why in its reply.
bool send_to_clamd(const channel& link, std::string_view data, const time_limit& limit) {
  while (!data.empty()) {
    await_clamd(link, POLLOUT, limit);
    const ssize_t sent = ::send(link.get(), data.data(), data.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) return false;
    if (sent > 0) data.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

bool stream_to_clamd(const channel& link, content_reader& content, const time_limit& limit) {
  using namespace std::string_view_literals;
  if (!send_to_clamd(link, "zINSTREAM\0"sv, limit)) return false;
  std::uint32_t length = 0;
  std::string chunk(sizeof length + clamd_chunk_bytes, '\0');
  for (std::uint64_t offset = 0;;) {
    const std::size_t count = content.read(offset, std::span(chunk).subspan(sizeof length));
    length = htonl(static_cast<std::uint32_t>(count));
    std::memcpy(chunk.data(), &length, sizeof length);
    if (!send_to_clamd(link, {chunk.data(), sizeof length + count}, limit)) return false;
    if (count == 0) return true;
    offset += count;
  }
}

std::string reply_of_clamd(const channel& link, const time_limit& limit) {
  std::string reply(longest_clamd_reply, '\0');
  for (std::size_t size = 0; size < reply.size();) {
    await_clamd(link, POLLIN, limit);
    const ssize_t count = ::recv(link.get(), &reply[size], reply.size() - size, 0);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) continue;
    if (count <= 0) clamd_unanswered("the connection closed before the verdict");
    size += static_cast<std::size_t>(count);
    if (const auto end = reply.find('\0'); end < size) return reply.substr(0, end);
  }
  clamd_unanswered("the reply does not end");
}

class clamd_check final : public check {
 public:
  clamd_check(const std::string& address, std::uint64_t max_size, duration timeout)
      : address_(address), max_size_(max_size), timeout_(timeout) {}

  bool applies_to(const upload& /*row*/) const override { return true; }

  void examine(const upload& row, content_reader& content) override {
    if (row.length > max_size_)
      fail(errc::rejected, "The upload is too large for the virus scanner, which takes " +
                               std::to_string(max_size_) + " bytes.");
    const time_limit limit(timeout_);
    const channel link = address_.connect(limit);
    const bool sent_all = stream_to_clamd(link, content, limit);
    const std::string reply = printable(reply_of_clamd(link, limit));
    constexpr std::string_view before = "stream: ";
    constexpr std::string_view after = " FOUND";
    if (reply.starts_with(before) && reply.ends_with(after))
      reject_saying("The virus scanner found " +
                    reply.substr(before.size(), reply.size() - before.size() - after.size()) + ".");
    if (reply.starts_with("INSTREAM size limit exceeded"))
      fail(errc::rejected, "The upload is too large for the virus scanner.");
    if (!sent_all || reply != "stream: OK") clamd_unanswered(reply);
  }

 private:
  clamd_address address_;
  std::uint64_t max_size_;
  duration timeout_;
};

}  // namespace

std::shared_ptr<check> make_clamd_check(const std::string& address, std::uint64_t max_size,
                                        duration timeout) {
  return std::make_shared<clamd_check>(address, max_size, timeout);
}

}  // namespace berth
