#pragma once

// What the tests of the content stores run against, all on loopback.

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "persistence/content/s3/aws_environment.hpp"

namespace berth::testing {

/// A directory that is removed with all that it holds.
class content_scratch {
 public:
  content_scratch();
  content_scratch(const content_scratch&) = delete;
  content_scratch& operator=(const content_scratch&) = delete;
  ~content_scratch();

  const std::filesystem::path& path() const { return path_; }
  /// Returns the file's path.
  std::string write(const std::string& name, const std::string& text) const;

 private:
  std::filesystem::path path_;
};

/// Only these variables are set. The instance's role is switched off unless they give its endpoint,
/// so that no test can reach a real one.
s3::aws_environment::lookup aws_variables(std::map<std::string, std::string> variables);
/// With the keys that `minio_server` accepts.
s3::aws_environment::lookup aws_test_keys();

/// A real S3 server with the bucket `uploads`.
class minio_server {
 public:
  /// Is started at the first call, and ends with the program. Debian does not package MinIO, so
  /// without it the program exits with the status that CTest reports as skipped. In CI it fails.
  static const minio_server& shared();
  ~minio_server();

  const std::string& endpoint() const { return endpoint_; }

 private:
  minio_server();

  content_scratch directory_;
  std::string endpoint_;
  pid_t process_ = 0;
};

struct scripted_reply {
  /// With 0, the connection closes unanswered.
  int status = 200;
  std::string body;
  /// Lines that end in CRLF.
  std::string headers;
  /// The connection closes after so many bytes of the body.
  std::size_t cut_after = std::string::npos;
};

/// Answers requests in the order of a script, and any further ones with its last reply.
class scripted_server {
 public:
  explicit scripted_server(std::vector<scripted_reply> script);
  scripted_server(const scripted_server&) = delete;
  scripted_server& operator=(const scripted_server&) = delete;
  ~scripted_server();

  const std::string& url() const { return url_; }
  /// Each with its header and body.
  std::vector<std::string> requests() const;
  std::size_t connections() const;

 private:
  void serve(int connection);

  std::vector<scripted_reply> script_;
  std::string url_;
  int listener_;
  mutable std::mutex mutex_;
  std::vector<std::string> requests_;
  std::vector<int> connections_;
  std::vector<std::thread> threads_;
  std::thread acceptor_;
};

}  // namespace berth::testing
