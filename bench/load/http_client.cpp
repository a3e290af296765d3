#include "http_client.hpp"

#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace berth::bench {
namespace {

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
    fields += "Content-Type: application/offset+octet-stream\r\n";
  }
  if (!file.checksums.empty())
    fields += field("Upload-Checksum", file.checksums.at(offset / file.chunk));
  return request("PATCH", path, fields, size);
}

std::string http_client::put_path(std::uint64_t index) const {
  return target_.path + std::to_string(target_.work.seed) + "-" + std::to_string(index);
}

asio::awaitable<std::string> http_client::create(std::string fields) {
  if (target_.work.speaks == dialect::draft) fields += "Upload-Complete: ?0\r\n";
  co_await connection_.send(request("POST", target_.path, fields, 0), {}, 0, 0);
  co_return path_of((co_await connection_.receive()).location);
}

asio::awaitable<void> http_client::expect_offset(std::uint64_t offset) {
  auto answer = co_await connection_.receive();
  if (target_.work.speaks != dialect::put && answer.upload_offset != std::to_string(offset))
    throw std::runtime_error("The server acknowledged offset '" + answer.upload_offset + "', not " +
                             std::to_string(offset) + ".");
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
  if (target_.work.speaks != dialect::put) co_return co_await create_and_fill(file, "");
  auto path = put_path(index);
  co_await connection_.send(request("PUT", path, "", file.size), file, 0, file.size);
  co_await connection_.receive();
  co_return path;
}

asio::awaitable<std::string> http_client::trickle(std::uint64_t index) {
  constexpr std::uint64_t drops = 4;
  const auto& file = target_.files.at(index);
  bool put = target_.work.speaks == dialect::put;
  auto path = put_path(index);
  if (!put) path = co_await create(length_field(file));
  auto head = put ? request("PUT", path, "", file.size) : patch_request(path, file, 0, file.size);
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
  co_await expect_offset(file.size);
  co_return path;
}

asio::awaitable<void> http_client::download(const transfer& stored, bool compare) {
  const auto& file = target_.files.at(stored.index);
  co_await connection_.send(request("GET", stored.location, "", 0), {}, 0, 0);
  auto answer = co_await connection_.receive(compare ? &file : nullptr);
  if (answer.body_bytes != file.size)
    throw std::runtime_error(stored.location + " has " + std::to_string(answer.body_bytes) +
                             " bytes, not " + std::to_string(file.size) + ".");
}

asio::awaitable<void> http_client::remove(const transfer& stored) {
  co_await connection_.send(request("DELETE", stored.location, "", 0), {}, 0, 0);
  co_await connection_.receive();
}

}  // namespace berth::bench
