#include "http_connection.hpp"

#include <sys/sendfile.h>

#include <array>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/basic_parser.hpp>

namespace berth::bench {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using boost::beast::string_view;

/// Keeps the few fields that matter, and no body.
class answer_parser final : public http::basic_parser<false> {
 public:
  answer_parser(const corpus& files, const sample* expected) : files_(files), expected_(expected) {
    eager(true);
    body_limit(std::numeric_limits<std::uint64_t>::max());
  }

  http_answer answer;

 private:
  void on_response_impl(int status, string_view, int, error_code&) override {
    answer.status = status;
  }

  void on_field_impl(http::field known, string_view name, string_view value, error_code&) override {
    if (known == http::field::location) answer.location = value;
    if (boost::beast::iequals(name, "upload-offset")) answer.upload_offset = value;
  }

  std::size_t on_body_impl(string_view body, error_code&) override {
    if (answer.status >= 300)
      answer.complaint = (answer.complaint + std::string(body)).substr(0, 500);
    else if (expected_ != nullptr && !files_.matches(*expected_, answer.body_bytes, body))
      throw std::runtime_error("The server returned other bytes than it was sent.");
    answer.body_bytes += body.size();
    return body.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t, string_view body, error_code& problem) override {
    return on_body_impl(body, problem);
  }

  void on_request_impl(http::verb, string_view, string_view, int, error_code&) override {}
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, string_view, error_code&) override {}
  void on_finish_impl(error_code&) override {}

  const corpus& files_;
  const sample* expected_;
};

}  // namespace

http_connection::http_connection(asio::io_context& io, asio::ssl::context* tls, const corpus& files,
                                 std::uint64_t max_copied_bytes)
    : files_(files), max_copied_bytes_(max_copied_bytes), socket_(io) {
  if (tls != nullptr) secured_.emplace(socket_, *tls);
}

asio::awaitable<void> http_connection::connect(asio::ip::tcp::endpoint server) {
  co_await socket_.async_connect(server, asio::use_awaitable);
  socket_.set_option(asio::ip::tcp::no_delay(true));
  socket_.native_non_blocking(true);
  if (secured_) co_await secured_->async_handshake(secured_->client, asio::use_awaitable);
}

asio::awaitable<void> http_connection::send(std::string_view head, const sample& file,
                                            std::uint64_t offset, std::uint64_t size) {
  for (auto end = offset + size; !head.empty() || offset < end; head = {}) {
    auto piece = files_.slice(file, offset, end - offset);
    offset += piece.size();
    std::array both{asio::buffer(head), asio::buffer(piece)};
    if (secured_) {
      co_await asio::async_write(*secured_, both, asio::use_awaitable);
    } else if (piece.size() <= max_copied_bytes_) {
      co_await asio::async_write(socket_, both, asio::use_awaitable);
    } else {
      if (!head.empty()) co_await asio::async_write(socket_, both[0], asio::use_awaitable);
      co_await send_from_ring(piece);
    }
  }
}

asio::awaitable<void> http_connection::send_from_ring(std::string_view piece) {
  while (!piece.empty()) {
    off_t position = files_.position_of(piece);
    auto sent = sendfile(socket_.native_handle(), files_.descriptor(), &position, piece.size());
    if (sent >= 0)
      piece.remove_prefix(static_cast<std::size_t>(sent));
    else if (errno == EAGAIN)
      co_await socket_.async_wait(socket_.wait_write, asio::use_awaitable);
    else
      throw std::system_error(errno, std::generic_category(), "sendfile");
  }
}

asio::awaitable<http_answer> http_connection::receive(const sample* expected) {
  std::optional<answer_parser> parser(std::in_place, files_, expected);
  for (bool starved = input_.size() == 0; !parser->is_done();) {
    if (starved) {
      auto room = input_.prepare(parser->is_header_done() ? 256 << 10 : 16 << 10);
      if (secured_)
        input_.commit(co_await secured_->async_read_some(room, asio::use_awaitable));
      else
        input_.commit(co_await socket_.async_read_some(room, asio::use_awaitable));
    }
    error_code problem;
    input_.consume(parser->put(input_.data(), problem));
    if (problem && problem != http::error::need_more) throw boost::system::system_error(problem);
    starved = problem || input_.size() == 0;
    if (parser->is_done() && parser->answer.status < 200) parser.emplace(files_, expected);
  }
  auto& answer = parser->answer;
  if (answer.status >= 300)
    throw std::runtime_error("HTTP " + std::to_string(answer.status) + ": " + answer.complaint);
  co_return std::move(answer);
}

}  // namespace berth::bench
