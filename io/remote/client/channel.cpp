#include "berth/detail/channel.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <caf/io/middleman.hpp>
#include <caf/io/network/default_multiplexer.hpp>
#include <caf/io/network/stream_impl.hpp>
#include <caf/policy/tcp.hpp>

#include "berth/protocol.hpp"

namespace berth::remote {
namespace {

namespace network = caf::io::network;
using network::rw_state;

constexpr std::size_t max_frame_bytes = 2 * max_content_bytes;

/// How CAF's stream reads and writes.
struct transport {
  tls_session tls;
  bool broken = false;

  rw_state read_some(std::size_t& moved, int socket, void* buffer, std::size_t size) const {
    if (broken) return rw_state::failure;
    if (!tls) return caf::policy::tcp::read_some(moved, socket, buffer, size);
    return outcome(SSL_read_ex(tls.get(), buffer, size, &moved), moved);
  }

  rw_state write_some(std::size_t& moved, int socket, const void* buffer, std::size_t size) const {
    if (!tls) return caf::policy::tcp::write_some(moved, socket, buffer, size);
    return outcome(SSL_write_ex(tls.get(), buffer, size, &moved), moved);
  }

  bool must_read_more(int /*socket*/, std::size_t /*wanted*/) const {
    return tls && SSL_pending(tls.get()) > 0;
  }

  rw_state outcome(int returned, std::size_t& moved) const {
    if (returned == 1) return rw_state::success;
    moved = 0;
    auto cause = SSL_get_error(tls.get(), returned);
    // OpenSSL keeps its errors for each thread, so a stale one would fail the next connection.
    ERR_clear_error();
    bool waiting = cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE;
    return waiting ? rw_state::success : rw_state::failure;
  }
};

class channel final : public caf::io::scribe {
 public:
  channel(network::default_multiplexer& loop, int socket, tls_session tls,
          std::size_t max_unsent_bytes, std::shared_ptr<void> slot)
      : scribe(network::conn_hdl_from_socket(socket)),
        max_unsent_bytes_(max_unsent_bytes),
        slot_(std::move(slot)),
        transport_{std::move(tls)},
        stream_(loop, socket, transport_) {}

  void configure_read(caf::io::receive_policy::config wanted) override {
    if (wanted.second > max_frame_bytes) return break_off();
    stream_.configure_read(wanted);
    if (!std::exchange(started_, true)) stream_.start(this);
  }

  void flush() override {
    if (wr_buf().size() > max_unsent_bytes_) break_off();
    stream_.flush(this);
  }

  /// Closes at once. Waiting for the peer to close too would let the peer tie up the descriptor.
  void graceful_shutdown() override {
    break_off();
    detach(&stream_.backend(), false);
  }

  void ack_writes(bool enable) override { stream_.ack_writes(enable); }
  std::vector<char>& wr_buf() override { return stream_.wr_buf(); }
  std::vector<char>& rd_buf() override { return stream_.rd_buf(); }
  void add_to_loop() override { stream_.activate(this); }
  void remove_from_loop() override { stream_.passivate(); }
  // Only CAF's automatic connections between peers ask for these.
  std::string addr() const override { return {}; }
  std::uint16_t port() const override { return 0; }

 private:
  void break_off() {
    transport_.broken = true;
    shutdown(stream_.fd(), SHUT_RDWR);
  }

  std::size_t max_unsent_bytes_;
  std::shared_ptr<void> slot_;
  transport transport_;
  network::stream_impl<transport&> stream_;
  bool started_ = false;
};

}  // namespace

caf::io::scribe_ptr make_channel(caf::actor_system& system, int socket, tls_session tls,
                                 std::size_t max_unsent_bytes, std::shared_ptr<void> slot) {
  auto& loop = dynamic_cast<network::default_multiplexer&>(system.middleman().backend());
  return caf::make_counted<channel>(loop, socket, std::move(tls), max_unsent_bytes,
                                    std::move(slot));
}

}  // namespace berth::remote
