#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/http/connection.hpp"
#include "io/http/request_parser.hpp"

namespace berth::http {

/// One request and its answer. Faults are thrown as `failure` or `refusal`.
class exchange {
 public:
  explicit exchange(connection& link) : link_(link) {}
  ~exchange();
  exchange(const exchange&) = delete;
  exchange& operator=(const exchange&) = delete;

  connection& link() const { return link_; }
  site& home() const { return link_.home(); }

  /// False if the connection ended, or was idle past `idle_limit`, before a request began.
  awaitable<bool> read_head(deadline idle_limit);

  /// For a request that is refused unparsed. A client takes a HEAD's 503 as an order to start anew.
  void recognize_unparsed_head();

  const request_head& head() const { return head_; }
  std::optional<std::string_view> header(std::string_view name) const {
    return head_.fields.find(name);
  }
  /// Both are still percent-encoded.
  std::string_view path() const;
  std::string_view query() const;
  header_list parameters() const;
  const std::string& id() const { return id_; }
  std::string base_url() const;
  std::string client_address() const;
  /// With the credential of `Authorization`.
  caller who() const;

  /// The body's offset in its upload, by which its bytes are aligned in memory.
  void place_body_at(std::uint64_t offset) { body_offset_ = offset; }
  bool body_finished() const { return body_finished_; }
  std::uint64_t bytes_received() const { return bytes_received_; }
  /// The next bytes of the body, as soon as there are any. Empty at its end, or once `stop` is set
  /// and the connection woken.
  awaitable<bytes> read_body(const bool& stop);
  /// For a body that is held whole before anyone is authorized. Like a header, it has one deadline
  /// and counts against the server's budget.
  awaitable<std::string> read_small_body(std::size_t max_bytes);
  /// Reads a chunked body only as far as it takes to tell.
  awaitable<bool> body_is_empty();
  /// The body was well formed as far as it came, and did not come to its end.
  bool body_broke_off() const { return body_broke_off_; }
  bool client_left() const { return client_left_; }
  const field_set& trailers() const { return parser_.trailers(); }

  /// Sends a 1xx answer.
  awaitable<void> send_interim(unsigned status, header_list headers);
  /// Sends `answer`. With `streamed_size`, only its header: the caller sends so many bytes after.
  awaitable<void> send_answer(std::optional<std::uint64_t> streamed_size = {});
  /// Sends `answer` without a length. The caller may add to its body, which ends with the
  /// connection.
  awaitable<void> send_open_answer();
  bool is_answered() const { return answered_; }
  void count_sent(std::size_t size);
  /// Ends the connection, in the middle of the answer if need be.
  void abandon() { abandoned_ = true; }
  bool is_abandoned() const { return abandoned_; }
  bool keeps_alive() const { return keeps_alive_ && !abandoned_; }

  /// Tells the observer.
  void record() const;

  response answer;
  /// For the observer.
  std::string_view route = "none";
  upload_id upload;
  /// Header lines, with their line ends, that every answer to this request has.
  std::string_view protocol_lines;

 private:
  bool take_head(std::size_t& searched);
  void charge(std::size_t held_bytes);
  bytes take_body(buffer_pool::block block, obstacle& blocked);
  std::string interim_text(unsigned status, const header_list& headers) const;
  std::string answer_text(std::optional<std::uint64_t> streamed_size);

  connection& link_;
  request_parser parser_;
  request_head head_;
  std::string id_;
  deadline started_;
  std::size_t header_bytes_ = 0;
  std::size_t charged_bytes_ = 0;
  std::uint64_t body_offset_ = 0;
  std::uint64_t bytes_received_ = 0;
  std::uint64_t bytes_sent_ = 0;
  bool body_begun_ = false;
  bool body_finished_ = false;
  bool body_broke_off_ = false;
  bool client_left_ = false;
  bool answered_ = false;
  bool answer_is_open_ = false;
  bool abandoned_ = false;
  bool keeps_alive_ = false;
};

}  // namespace berth::http
