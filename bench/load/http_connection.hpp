#pragma once

#include <utility>  // Asio 1.81 uses std::exchange without it.

#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <optional>
#include <string>

#include "corpus.hpp"

namespace berth::bench {

namespace asio = boost::asio;

struct http_answer {
  int status = 0;
  std::string location;
  std::string upload_offset;
  std::uint64_t body_bytes = 0;
  /// The start of the body of a failure.
  std::string complaint;
};

/// One keep-alive connection that sends files of the corpus.
class http_connection {
 public:
  /// `tls` is null for plain HTTP.
  http_connection(asio::io_context& io, asio::ssl::context* tls, const corpus& files,
                  std::uint64_t max_copied_bytes);

  asio::awaitable<void> connect(asio::ip::tcp::endpoint server);
  /// Sends `head`, which may be empty, and then `size` bytes of the file.
  asio::awaitable<void> send(std::string_view head, const sample& file, std::uint64_t offset,
                             std::uint64_t size);
  /// Reads the final answer. Throws unless it is a success whose body is `expected`, if given.
  asio::awaitable<http_answer> receive(const sample* expected = nullptr);

 private:
  asio::awaitable<void> send_from_ring(std::string_view piece);

  const corpus& files_;
  std::uint64_t max_copied_bytes_;
  asio::ip::tcp::socket socket_;
  std::optional<asio::ssl::stream<asio::ip::tcp::socket&>> secured_;
  boost::beast::flat_buffer input_;
};

}  // namespace berth::bench
