#include "io/http/http1/request_parser.hpp"

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <cstring>

#include "io/http/problem.hpp"
#include "io/http/text.hpp"

namespace berth::http::http1 {

class request_parser::state final : public boost::beast::http::basic_parser<true> {
 public:
  using code = boost::beast::error_code;
  using text = boost::beast::string_view;

  request_head head;
  field_set trailers;
  /// Where the next decoded content goes.
  char* output = nullptr;

 private:
  void on_request_impl(boost::beast::http::verb, text method, text target, int version,
                       code&) override {
    head.method.assign(method.data(), method.size());
    head.target.assign(target.data(), target.size());
    head.may_omit_host = version != 11;
  }

  void on_field_impl(boost::beast::http::field, text name, text value, code&) override {
    header_list& list = (output != nullptr ? trailers : head.fields).list;
    const std::string_view key(name.data(), name.size());
    for (auto& [earlier, joined] : list) {
      if (!equals_ignoring_case(earlier, key)) continue;
      joined.append(", ").append(value.data(), value.size());
      return;
    }
    if (list.size() == max_fields)
      refuse(fault::header_too_large,
             "A request may have " + std::to_string(max_fields) + " fields.");
    list.emplace_back(key, std::string_view(value.data(), value.size()));
  }

  std::size_t on_chunk_body_impl(std::uint64_t, text body, code&) override {
    std::memmove(output, body.data(), body.size());
    output += body.size();
    return body.size();
  }

  void on_response_impl(int, text, int, code&) override {}
  void on_header_impl(code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, code&) override {}
  std::size_t on_body_impl(text, code&) override { return 0; }
  void on_chunk_header_impl(std::uint64_t, text, code&) override {}
  void on_finish_impl(code&) override {}
};

namespace {

constexpr std::size_t ordinary_fields = 32;

[[noreturn]] void fail_head(const boost::beast::error_code& code) {
  using beast_error = boost::beast::http::error;
  if (code == beast_error::bad_content_length || code == beast_error::bad_transfer_encoding)
    fail(errc::invalid_request,
         "The body's length is not clear: send one Content-Length, or Transfer-Encoding: chunked.");
  fail(errc::invalid_request, "The request is not well-formed HTTP/1.1: " + code.message() + ".");
}

/// Refuses a bad length or coding. Beast takes an unknown coding for no body, but a proxy may not.
void check_framing(const request_head& head, bool is_http_1_1) {
  const std::optional<std::string_view> coding = head.fields.find("Transfer-Encoding");
  if (coding && (!is_http_1_1 || !equals_ignoring_case(*coding, "chunked")))
    refuse(fault::not_implemented, "The only transfer coding is chunked, in HTTP/1.1.");
  if (head.body_size.value_or(0) > INT64_MAX) fail(errc::too_large, "Content-Length is too large.");
}

void check_framing_size(std::size_t size) {
  if (size > request_parser::max_framing_bytes)
    fail(errc::invalid_request, "A chunk header or the trailers are longer than " +
                                    std::to_string(request_parser::max_framing_bytes) + " bytes.");
}

}  // namespace

request_parser::request_parser() = default;
request_parser::~request_parser() = default;

request_head request_parser::parse_head(std::string_view text) {
  state_ = std::make_unique<state>();
  state_->header_limit(UINT32_MAX);
  state_->body_limit(UINT64_MAX);
  // Every line but the first and the last is a field.
  const auto lines = static_cast<std::size_t>(std::ranges::count(text, '\n'));
  state_->head.fields.list.reserve(std::clamp<std::size_t>(lines, 2, ordinary_fields + 2) - 2);
  state::code code;
  state_->put(boost::asio::buffer(text), code);
  if (code) fail_head(code);
  request_head head = std::move(state_->head);
  const bool wants_keep_alive = state_->keep_alive();
  head.body_size = state_->content_length().value_or(0);
  if (state_->chunked())
    head.body_size.reset();
  else
    state_.reset();
  check_framing(head, !head.may_omit_host);
  is_http_1_1 = !head.may_omit_host;
  keep_alive = wants_keep_alive;
  return head;
}

request_parser::decoded request_parser::decode_chunks(std::span<char> buffer) {
  std::string_view rest(buffer.data(), buffer.size());
  // Beast aborts if it is shown less than the whole of an empty body twice.
  constexpr std::string_view empty_body = "0\r\n\r\n";
  if (state_->output == nullptr && rest.size() < empty_body.size() &&
      (rest.empty() || rest.front() == '0'))
    return {.unused = rest};
  state_->output = buffer.data();
  state::code code;
  while (!rest.empty() && !state_->is_done() && !code) {
    const char* const content = state_->output;
    const std::size_t used = state_->put(boost::asio::buffer(rest), code);
    if (state_->output == content) check_framing_size(used);
    rest.remove_prefix(used);
  }
  if (code && code != boost::beast::http::error::need_more)
    fail(errc::invalid_request, "The chunked body is not well formed: " + code.message() + ".");
  if (code) check_framing_size(rest.size());
  return {.size = static_cast<std::size_t>(state_->output - buffer.data()),
          .unused = rest,
          .finished = state_->is_done()};
}

const field_set& request_parser::trailers() const {
  static const field_set none;
  return state_ ? state_->trailers : none;
}

}  // namespace berth::http::http1
