#pragma once

#include "io/http/http1/connection.hpp"
#include "io/http/http1/request_parser.hpp"

namespace berth::http::http1 {

/// The stream of HTTP/1.1: one request and its answer, which have the connection to themselves.
class exchange final : public stream {
 public:
  explicit exchange(connection& client)
      : stream(client.server(), client, client.peer), client_(client) {}

  /// Reads a request's header. Returns false if the connection ends or `idle_limit` passes first.
  task<bool> read_head(deadline idle_limit);
  /// Notes whether a request that could not be parsed is a HEAD, whose refusal differs.
  void recognize_unparsed_head() {
    if (head_.method.empty() && client_.input.starts_with("HEAD ")) head_.method = "HEAD";
  }
  /// Sends `answer` with this `Content-Length`. Without one, closing the connection ends the body.
  task<> send_answer(std::optional<std::uint64_t> length) {
    return send_answer(length, answer.body);
  }
  bool keeps_alive() const { return keeps_alive_; }
  using stream::record;

  task<bytes> read_body(const bool& stop) override;
  const field_set& trailers() const override { return parser_.trailers(); }
  task<> send_interim(unsigned status, header_list headers) override;
  task<> send_content(std::shared_ptr<content_reader> content, std::uint64_t length,
                      byte_range range) override;
  task<> send_open_answer() override { return send_answer(std::nullopt); }
  task<> send_more(std::string_view text) override;

 private:
  io_status read_header_bytes();
  bool take_head(std::size_t& searched);
  bytes take_body(buffer_pool::block block, io_status& status);
  std::string answer_text(std::optional<std::uint64_t> length, std::string_view body);
  task<> send_answer(std::optional<std::uint64_t> length, std::string_view body);
  task<> send_from_memory(std::shared_ptr<content_reader> owner, std::string_view body);
  task<> send_from_file(std::shared_ptr<content_reader> content, std::uint64_t length,
                        byte_range rest);
  task<io_result> send_on_worker(std::shared_ptr<content_reader> content, byte_range rest);
  task<> send_from_buffers(std::shared_ptr<content_reader> content, byte_range rest);
  void advance(byte_range& rest, std::size_t sent_bytes);

  connection& client_;
  request_parser parser_;
  bool body_begun_ = false;
  bool keeps_alive_ = false;
};

}  // namespace berth::http::http1
