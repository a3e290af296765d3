#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <spdlog/fmt/fmt.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <atomic>
#include <charconv>
#include <cstring>
#include <functional>
#include <numeric>
#include <system_error>

#include "base/encoding.hpp"
#include "base/event_loop.hpp"
#include "base/owned_fd.hpp"
#include "base/result.hpp"
#include "io/outbound/checks.hpp"
#include "io/outbound/time_limit.hpp"

// clamd's INSTREAM: chunks that each follow their big-endian length, then an empty one. The reply
// is "stream: OK", "stream: NAME FOUND" or "REASON ERROR", and ends with NUL. After IDSESSION one
// connection takes several streams, and each reply begins with its number, as in "1: stream: OK".

namespace berth {
namespace {

constexpr std::size_t clamd_chunk_bytes = std::size_t{256} << 10;
constexpr std::size_t longest_clamd_reply = 1024;
constexpr std::size_t test_archive_bytes = 1024;
constexpr std::uint64_t largest_clamav_file = std::uint64_t{2} << 30;
/// The start waits at most this long for clamd. Each scan tests clamd's limits again anyway.
constexpr duration clamd_start_wait = std::chrono::seconds{5};
constexpr std::string_view clean_reply = "stream: OK";
constexpr std::string_view limit_reply = "stream: Heuristics.Limits.Exceeded";
constexpr const char* unreported_limits =
    "clamd calls an archive clean that it has not scanned to the end. In clamd.conf, set "
    "\"AlertExceedsMax yes\", give MaxFileSize and MaxScanSize the same value below 2G, such as "
    "100M, and leave ScanArchive on. Then restart clamd.";

[[noreturn]] void clamd_unanswered(const std::string& detail) {
  fail(errc::unavailable, "The virus scanner gave no usable answer.", "clamd: " + detail);
}

void await_clamd(const owned_fd& link, short event, const time_limit& limit) {
  pollfd watched{.fd = link.get(), .events = event};
  while (limit.left_ms() > 0)
    if (::poll(&watched, 1, limit.left_ms()) > 0) return;
  clamd_unanswered("timed out");
}

/// Connects to clamd. On failure the returned socket is closed, and `reason` is the error number.
owned_fd dial_clamd(const sockaddr* address, socklen_t size, const time_limit& limit, int& reason) {
  owned_fd link(::socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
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
    if (text.contains('/') && !text.contains("://") && text.size() < sizeof local_.sun_path) {
      text.copy(local_.sun_path, text.size());
      return;
    }
    if (colon == std::string::npos || colon == 0 || !is_port_number(text.substr(colon + 1)) ||
        text.contains('/'))
      fail(errc::invalid_request,
           "clamd's address must be HOST:PORT, or a socket's path of at most 107 bytes.");
    host_ = text.front() == '[' ? text.substr(1, colon - 2) : text.substr(0, colon);
    port_ = text.substr(colon + 1);
  }

  owned_fd connect(const time_limit& limit) const {
    int reason = 0;
    owned_fd link = port_.empty() ? dial_clamd(reinterpret_cast<const sockaddr*>(&local_),
                                               sizeof local_, limit, reason)
                                  : connect_by_name(limit, reason);
    if (link.get() < 0) clamd_unanswered(std::generic_category().message(reason));
    return link;
  }

 private:
  owned_fd connect_by_name(const time_limit& limit, int& reason) const {
    const addrinfo wanted{.ai_socktype = SOCK_STREAM};
    addrinfo* first = nullptr;
    if (const int code = ::getaddrinfo(host_.c_str(), port_.c_str(), &wanted, &first); code != 0)
      clamd_unanswered(::gai_strerror(code));
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
    for (const addrinfo* one = first; one != nullptr; one = one->ai_next)
      if (owned_fd link = dial_clamd(one->ai_addr, one->ai_addrlen, limit, reason); link.get() >= 0)
        return link;
    return owned_fd();
  }

  sockaddr_un local_{.sun_family = AF_UNIX};
  std::string host_;
  std::string port_;
};

/// Sends all the data. Returns false if clamd has hung up, whose reply then says why.
bool send_to_clamd(const owned_fd& link, std::string_view data, const time_limit& limit) {
  while (!data.empty()) {
    await_clamd(link, POLLOUT, limit);
    const ssize_t sent = ::send(link.get(), data.data(), data.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) return false;
    if (sent > 0) data.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

/// Fills a buffer from an offset, and gives the count, which is zero at the end.
using byte_source = std::function<std::size_t(std::uint64_t, std::span<char>)>;

bool stream_to_clamd(const owned_fd& link, const byte_source& read, const time_limit& limit) {
  using namespace std::string_view_literals;
  if (!send_to_clamd(link, "zINSTREAM\0"sv, limit)) return false;
  std::uint32_t length = 0;
  std::string chunk(sizeof length + clamd_chunk_bytes, '\0');
  for (std::uint64_t offset = 0;;) {
    const std::size_t count = read(offset, std::span(chunk).subspan(sizeof length));
    length = htonl(static_cast<std::uint32_t>(count));
    std::memcpy(chunk.data(), &length, sizeof length);
    if (!send_to_clamd(link, {chunk.data(), sizeof length + count}, limit)) return false;
    if (count == 0) return true;
    offset += count;
  }
}

std::string reply_of_clamd(const owned_fd& link, const time_limit& limit) {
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

/// Returns a tar file whose one member claims to have `size` bytes. clamd compares that with its
/// limits before it looks for the bytes, so 1 KiB tests a limit of any size.
std::string tar_claiming(std::uint32_t size) {
  constexpr std::size_t size_at = 124;
  constexpr std::size_t checksum_at = 148;
  std::string file(test_archive_bytes, '\0');
  const auto put = [&](std::size_t at, std::string_view text) {
    text.copy(&file[at], text.size());
  };
  put(0, "berth-limit-probe");
  put(size_at, fmt::format("{:011o}", size));
  put(checksum_at, "        0");
  put(257, "ustar");
  put(checksum_at, fmt::format("{:06o}", std::accumulate(file.begin(), file.end(), 0)) + '\0');
  return file;
}

/// Scans on one connection, and so by one clamd with one configuration.
class clamd_session {
 public:
  clamd_session(const clamd_address& address, duration timeout)
      : limit_(timeout), link_(address.connect(limit_)) {
    using namespace std::string_view_literals;
    // The end of a stream is a small write, which must not wait for an acknowledgement.
    const int on = 1;
    ::setsockopt(link_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    send_to_clamd(link_, "zIDSESSION\0"sv, limit_);
  }

  /// Scans one stream, and returns clamd's reply without the number at its start.
  std::string scan(const byte_source& read) {
    const bool sent_all = stream_to_clamd(link_, read, limit_);
    std::string reply = printable(reply_of_clamd(link_, limit_));
    const std::string number = std::to_string(++scans_) + ": ";
    if (reply.starts_with(number)) reply.erase(0, number.size());
    if (!sent_all && reply == clean_reply) clamd_unanswered("it did not read all the content");
    return reply;
  }

  /// Whether clamd reports an archive that it has not scanned to the end. That needs
  /// `AlertExceedsMax`. A growing member must also meet `MaxScanSize` first, since clamd silently
  /// cuts a ZIP's member off at `MaxFileSize`. `largest_member` caches the largest size that clamd
  /// last called clean.
  bool reports_limits(std::atomic<std::uint32_t>& largest_member) {
    std::uint32_t size = largest_member;
    if (size > 0 && scan_claim(size) == clean_reply && exceeds_scan_size(size + 1)) return true;
    size = 0;
    for (std::uint32_t step = largest_clamav_file / 2; step > 0; step /= 2)
      if (scan_claim(size + step) == clean_reply) size += step;
    largest_member = size;
    return size + 1 < largest_clamav_file && exceeds_scan_size(size + 1);
  }

 private:
  std::string scan_claim(std::uint32_t size) {
    const std::string archive = tar_claiming(size);
    std::string reply = scan([&](std::uint64_t offset, std::span<char> buffer) {
      return archive.copy(buffer.data(), buffer.size(), offset);
    });
    if (reply != clean_reply && !reply.starts_with(limit_reply)) clamd_unanswered(reply);
    return reply;
  }

  bool exceeds_scan_size(std::uint32_t size) {
    return scan_claim(size).ends_with(".MaxScanSize FOUND");
  }

  time_limit limit_;
  owned_fd link_;
  int scans_ = 0;
};

class clamd_check final : public check {
 public:
  clamd_check(const std::string& address, std::uint64_t max_size, duration timeout)
      : address_(address), max_size_(max_size), timeout_(timeout) {
    if (max_size > largest_clamav_file)
      fail(errc::invalid_request, "clamd-max-size can be at most 2GiB: ClamAV scans no more.");
    const result<bool> reports = catch_failure(
        [&] { return clamd_session(address_, clamd_start_wait).reports_limits(largest_member_); });
    if (!reports) return;
    if (!reports.value()) fail(errc::invalid_request, unreported_limits);
    if (max_size_ > scan_limit()) fail(errc::invalid_request, scan_limit_advice());
  }

  bool applies_to(const upload& /*row*/) const override { return true; }

  void examine(const upload& row, content_reader& content) override {
    note_blocking_call();
    // Such an upload was admitted before the limit was set, or by another node.
    if (row.length > max_size_)
      fail(errc::rejected, "The upload is too large for the virus scanner, which takes " +
                               std::to_string(max_size_) + " bytes.");
    clamd_session session(address_, timeout_);
    const std::string reply = session.scan(std::bind_front(&content_reader::read, &content));
    constexpr std::string_view before = "stream: ";
    constexpr std::string_view after = " FOUND";
    const bool exceeds_limit = reply.starts_with(limit_reply);
    if (!exceeds_limit && reply.starts_with(before) && reply.ends_with(after))
      reject_with("The virus scanner found " +
                  reply.substr(before.size(), reply.size() - before.size() - after.size()) + ".");
    if (reply.starts_with("INSTREAM size limit exceeded"))
      clamd_unanswered(fmt::format(
          "the upload is larger than StreamMaxLength. In clamd.conf, raise that to clamd-max-size, "
          "which is {} bytes. Then restart clamd.",
          max_size_));
    if (!exceeds_limit && reply != clean_reply) clamd_unanswered(reply);
    // clamd may have been restarted with another configuration since the last scan.
    if (!session.reports_limits(largest_member_)) clamd_unanswered(unreported_limits);
    if (row.length > scan_limit()) clamd_unanswered(scan_limit_advice());
    if (exceeds_limit)
      fail(errc::rejected, "The upload unpacks to more than the virus scanner can examine.", reply);
  }

 private:
  /// clamd's `MaxScanSize`, against which it counts both the test archive and its member.
  std::uint64_t scan_limit() const { return largest_member_ + test_archive_bytes; }

  std::string scan_limit_advice() const {
    return fmt::format(
        "clamd-max-size is {} bytes, but clamd scans at most {}. Lower clamd-max-size, or raise "
        "MaxFileSize, MaxScanSize and StreamMaxLength in clamd.conf and restart clamd.",
        max_size_, scan_limit());
  }

  clamd_address address_;
  std::uint64_t max_size_;
  duration timeout_;
  std::atomic<std::uint32_t> largest_member_ = 0;
};

}  // namespace

std::shared_ptr<check> make_clamd_check(const std::string& address, std::uint64_t max_size,
                                        duration timeout) {
  return std::make_shared<clamd_check>(address, max_size, timeout);
}

}  // namespace berth
