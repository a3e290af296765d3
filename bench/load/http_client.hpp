#pragma once

#include "http_connection.hpp"
#include "meter.hpp"

namespace berth::bench {

/// What the clients of one run share.
struct http_target {
  const workload& work;
  const corpus& files;
  /// The path that uploads are created at.
  std::string path;
  /// What follows the path of a PUT, with its question mark.
  std::string query;
  std::string host;
  /// From the end of the request line to the end of the fields that every request has.
  std::string common_fields;
  /// How many trickling requests have begun.
  std::size_t trickling = 0;
};

/// Speaks the workload's dialect on one connection.
class http_client {
 public:
  http_client(asio::io_context& io, asio::ssl::context* tls, http_target& target)
      : target_(target), connection_(io, tls, target.files, target.work.max_copied_bytes) {}

  asio::awaitable<void> connect(const asio::ip::tcp::endpoint& server) {
    return connection_.connect(server);
  }

  /// Both give the path of the finished upload.
  asio::awaitable<std::string> upload(std::uint64_t index);
  asio::awaitable<std::string> trickle(std::uint64_t index);
  /// Always checks the length, and the content too if asked.
  asio::awaitable<void> download(const transfer& stored, bool compare);
  asio::awaitable<void> remove(const transfer& stored);

 private:
  std::string request(std::string_view method, std::string_view path, std::string_view fields,
                      std::uint64_t body_bytes) const;
  std::string patch_request(std::string_view path, const sample& file, std::uint64_t offset,
                            std::uint64_t size) const;
  std::string signature_fields(std::string_view method, const std::string& path,
                               const sample& body) const;
  std::string put_request(const std::string& path, const sample& file) const;
  std::string put_path(std::uint64_t index) const;
  bool uses_put() const;
  asio::awaitable<std::string> create(std::string fields);
  asio::awaitable<std::string> create_and_fill(const sample& file, std::string_view fields);
  asio::awaitable<std::string> create_with_upload(const sample& file);
  asio::awaitable<std::string> concatenate(const sample& file);
  asio::awaitable<std::string> finish_put(std::string path);
  asio::awaitable<http_answer> expect_offset(std::uint64_t offset);

  http_target& target_;
  http_connection connection_;
};

}  // namespace berth::bench
