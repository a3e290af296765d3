#include "http_client.hpp"

#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "persistence/content/s3/signature.hpp"

namespace berth::bench {
namespace {

constexpr std::string_view tus_content_type = "Content-Type: application/offset+octet-stream\r\n";

std::string field(std::string_view name, std::string_view value) {
  return std::string(name).append(": ").append(value).append("\r\n");
}

std::string length_field(const sample& file) {
  return field("Upload-Length", std::to_string(file.size));
}

std::string path_of(const std::string& location) {
  if (location.empty()) throw std::runtime_error("A creation was answered without a Location.");
  return location.starts_with('/') ? location
                                   : location.substr(location.find('/', location.find("//") + 2));
}

}  // namespace

std::string http_client::request(std::string_view method, std::string_view path,
                                 std::string_view fields, std::uint64_t body_bytes) const {
  std::string head;
  head.reserve(512);
  head.append(method).append(" ").append(path).append(target_.common_fields).append(fields);
  if (method != "GET") head += field("Content-Length", std::to_string(body_bytes));
  head += "\r\n";
  return head;
}

std::string http_client::patch_request(std::string_view path, const sample& file,
                                       std::uint64_t offset, std::uint64_t size) const {
  auto fields = field("Upload-Offset", std::to_string(offset));
  if (target_.work.speaks == dialect::draft) {
    fields += "Content-Type: application/partial-upload\r\n";
    fields += field("Upload-Complete", offset + size == file.size ? "?1" : "?0");
  } else {
    fields += tus_content_type;
  }
  if (!file.checksums.empty())
    fields += field("Upload-Checksum", file.checksums.at(offset / file.chunk));
  return request("PATCH", path, fields, size);
}

/// Returns nothing unless the dialect is S3.
std::string http_client::signature_fields(std::string_view method, const std::string& path,
                                          const sample& body) const {
  if (target_.work.speaks != dialect::s3) return {};
  running_digest digest;
  for (std::uint64_t offset = 0; offset < body.size;) {
    auto piece = target_.files.slice(body, offset, body.size);
    digest.update(piece);
    offset += piece.size();
  }
  const auto& key = target_.work.key;
  auto colon = key.find(':');
  s3::signer signer{
      .keys = {.access_key = key.substr(0, colon), .secret_key = key.substr(colon + 1)},
      .region = "us-east-1",
      .now = std::chrono::system_clock::now()};
  s3::signable wanted{
      .method = std::string(method), .path = path, .headers = {{"host", target_.host}}};
  signer.sign(wanted, to_hex(digest.value()));
  std::string fields;
  for (const auto& [name, value] : wanted.headers)
    if (name != "host") fields += field(name, value);
  return fields;
}

std::string http_client::put_request(const std::string& path, const sample& file) const {
  return request("PUT", path + target_.query, signature_fields("PUT", path, file), file.size);
}

bool http_client::uses_put() const {
  return target_.work.speaks == dialect::put || target_.work.speaks == dialect::s3;
}

std::string http_client::put_path(std::uint64_t index) const {
  return target_.path + std::to_string(target_.work.seed) + "-" + std::to_string(index);
}

asio::awaitable<std::string> http_client::create(std::string fields) {
  if (target_.work.speaks == dialect::draft) fields += "Upload-Complete: ?0\r\n";
  co_await connection_.send(request("POST", target_.path, fields, 0), {}, 0, 0);
  co_return path_of((co_await connection_.receive()).location);
}

/// The file is where it was put, unless the server names another place.
asio::awaitable<std::string> http_client::finish_put(std::string path) {
  auto answer = co_await connection_.receive();
  co_return answer.location.empty() ? path : path_of(answer.location);
}

asio::awaitable<http_answer> http_client::expect_offset(std::uint64_t offset) {
  auto answer = co_await connection_.receive();
  if (answer.upload_offset != std::to_string(offset))
    throw std::runtime_error("The server acknowledged offset '" + answer.upload_offset + "', not " +
                             std::to_string(offset) + ".");
  co_return answer;
}

asio::awaitable<std::string> http_client::create_with_upload(const sample& file) {
  auto head = request("POST", target_.path, length_field(file).append(tus_content_type), file.size);
  co_await connection_.send(head, file, 0, file.size);
  co_return path_of((co_await expect_offset(file.size)).location);
}

asio::awaitable<std::string> http_client::create_and_fill(const sample& file,
                                                          std::string_view fields) {
  auto path = co_await create(length_field(file).append(fields));
  for (std::uint64_t offset = 0; offset < file.size;) {
    auto size = std::min(file.chunk, file.size - offset);
    co_await connection_.send(patch_request(path, file, offset, size), file, offset, size);
    offset += size;
    co_await expect_offset(offset);
  }
  co_return path;
}

asio::awaitable<std::string> http_client::concatenate(const sample& file) {
  std::string list = "final;";
  auto parts = target_.work.parts;
  for (std::size_t i = 0; i < parts; ++i) {
    auto from = file.size * i / parts;
    auto to = file.size * (i + 1) / parts;
    sample part{.start = file.start + from, .size = to - from, .chunk = file.chunk};
    if (i > 0) list += ' ';
    list += co_await create_and_fill(part, "Upload-Concat: partial\r\n");
  }
  co_return co_await create(field("Upload-Concat", list));
}

asio::awaitable<std::string> http_client::upload(std::uint64_t index) {
  const auto& file = target_.files.at(index);
  if (target_.work.parts > 1) co_return co_await concatenate(file);
  if (target_.work.speaks == dialect::tus_with_upload) co_return co_await create_with_upload(file);
  if (!uses_put()) co_return co_await create_and_fill(file, "");
  auto path = put_path(index);
  co_await connection_.send(put_request(path, file), file, 0, file.size);
  co_return co_await finish_put(path);
}

asio::awaitable<std::string> http_client::trickle(std::uint64_t index) {
  constexpr std::uint64_t drops = 4;
  const auto& file = target_.files.at(index);
  bool put = uses_put();
  auto path = put_path(index);
  if (!put) path = co_await create(length_field(file));
  auto head = put ? put_request(path, file) : patch_request(path, file, 0, file.size);
  asio::steady_timer pause(co_await asio::this_coro::executor);
  std::chrono::milliseconds gap(static_cast<int>(target_.work.seconds * 1000 / (drops - 1)));
  co_await connection_.send(head, file, 0, file.size / drops);
  ++target_.trickling;
  for (std::uint64_t drop = 1; drop < drops; ++drop) {
    do {
      pause.expires_after(gap);
      co_await pause.async_wait(asio::use_awaitable);
    } while (target_.trickling < std::min(target_.work.clients, target_.work.count));
    auto from = file.size * drop / drops;
    co_await connection_.send({}, file, from, file.size * (drop + 1) / drops - from);
  }
  if (put) co_return co_await finish_put(path);
  co_await expect_offset(file.size);
  co_return path;
}

asio::awaitable<void> http_client::download(const transfer& stored, bool compare) {
  const auto& file = target_.files.at(stored.index);
  auto fields = signature_fields("GET", stored.location, {});
  co_await connection_.send(request("GET", stored.location, fields, 0), {}, 0, 0);
  auto answer = co_await connection_.receive(compare ? &file : nullptr);
  if (answer.body_bytes != file.size)
    throw std::runtime_error(stored.location + " has " + std::to_string(answer.body_bytes) +
                             " bytes, not " + std::to_string(file.size) + ".");
}

asio::awaitable<void> http_client::remove(const transfer& stored) {
  auto fields = signature_fields("DELETE", stored.location, {});
  co_await connection_.send(request("DELETE", stored.location, fields, 0), {}, 0, 0);
  co_await connection_.receive();
}

}  // namespace berth::bench
