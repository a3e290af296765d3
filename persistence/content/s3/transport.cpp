#include "persistence/content/s3/transport.hpp"

#include "base/error.hpp"

namespace berth::s3 {
namespace {

curl::request with_s3_options(curl::request request, const transport& network) {
  request.max_body_bytes = std::size_t{8} << 20;
  request.connect_timeout = std::chrono::seconds{5};
  request.send_buffer_bytes = 128L << 10;
  request.receive_buffer_bytes = 64L << 10;
  request.ca_file = network.ca_bundle;
  request.http1_only = request.path_as_is = request.tcp_keepalive = true;
  return request;
}

}  // namespace

exchange::exchange(transport& network, curl::request request)
    : description_(request.method + " " + request.url.substr(0, request.url.find('?'))),
      transfer_(network.connections, with_s3_options(std::move(request), network)) {}

long exchange::status() {
  transfer_.await_header();
  throw_fault();
  return transfer_.received().status;
}

std::string exchange::header(const char* name) const {
  return find_header(transfer_.received().headers, name).value_or("");
}

std::size_t exchange::read(std::span<char> buffer) {
  const std::size_t size = transfer_.read(buffer);
  throw_fault();
  return size;
}

std::string exchange::read_rest() {
  std::string body = std::move(transfer_.finish().body);
  throw_fault();
  return body;
}

void exchange::throw_fault() const {
  const curl::response& response = transfer_.received();
  if (response.fault == curl::fault::none) return;
  fail(errc::unavailable,
       response.fault == curl::fault::too_long ? "The storage failed."
                                               : "The storage cannot be reached.",
       description_ + ": " + response.fault_text);
}

}  // namespace berth::s3
