#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string>

#include "persistence/content/s3/aws_environment.hpp"
#include "persistence/content/s3/transport.hpp"

namespace berth::s3 {

/// Takes credentials from the first source that is configured: the environment, the profile, a web
/// identity, a container's role, the instance's role. May be called from any thread.
class credential_chain {
 public:
  credential_chain(aws_environment environment, std::string region, transport& network)
      : environment_(std::move(environment)), region_(std::move(region)), network_(network) {}

  /// Returns credentials, renewed well before they expire. Throws `unavailable` without any.
  credentials current();
  /// Makes the next `current` fetch new credentials. Call it when S3 has refused the present ones.
  void renew_soon();

 private:
  using clock = std::chrono::system_clock;
  struct issued {
    credentials keys;
    clock::time_point expires_at = clock::time_point::max();
  };

  issued fetch();
  issued from_web_identity(const std::string& token_file);
  issued from_container(const std::string& url);
  issued from_instance();
  std::string ask(const curl::request& request);
  static issued from_json(const std::string& text);
  static issued temporary(credentials keys, const std::string& expiration);

  aws_environment environment_;
  std::string region_;
  transport& network_;
  std::mutex mutex_;
  std::optional<issued> held_;
  clock::time_point renew_at_;
};

}  // namespace berth::s3
