#pragma once

// Blocking calls to berth's actor port. Each throws `client::failure`.

#include <atomic>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/response_type.hpp>
#include <caf/scoped_actor.hpp>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "berth/protocol.hpp"

namespace berth::client {

class failure : public std::runtime_error {
 public:
  failure(remote::fault code, std::string problem, const std::string& message)
      : std::runtime_error(message), code_(code), problem_(std::move(problem)) {}
  /// An error of CAF's own, such as a lost connection, becomes `unavailable`.
  static failure from(const caf::error& cause);

  remote::fault code() const { return code_; }
  /// The finer name of the cause, such as `quota-exceeded`.
  const std::string& problem() const { return problem_; }

 private:
  remote::fault code_;
  std::string problem_;
};

struct options {
  /// `actor://HOST:PORT`.
  std::string address;
  std::string key;
  /// Holds `ca.pem`, `cert.pem` and `key.pem`, as `berth certificates` writes them.
  std::filesystem::path tls_directory;
  /// Connects without TLS, in place of `tls_directory`. The address must be a loopback address.
  bool plain_loopback = false;
  /// The time limit for each step of connecting.
  std::chrono::milliseconds connect_timeout = std::chrono::seconds{10};
};

class session;

/// An actor system and its connection to one server. Threads may share it.
class connection {
 public:
  /// Connects, so that a wrong address or certificate shows at once.
  explicit connection(options settings);
  ~connection();

  /// Returns the server's gateway actor. It connects again if the connection was lost.
  remote::gateway gateway();
  caf::actor_system& system() { return system_; }
  const std::string& key() const { return settings_.key; }
  /// Whether the server that was last reached takes `remote::create_for`.
  bool knows_owners() const { return knows_owners_; }

  /// Returns an idle session, or a new one. `upload` reuses sessions, which saves the server work.
  std::unique_ptr<session> borrow_session();
  void give_back(std::unique_ptr<session> idle);

 private:
  caf::actor_system_config& configured();
  remote::gateway connect();

  options settings_;
  std::string host_;
  std::uint16_t port_ = 0;
  std::mutex mutex_;
  std::atomic<bool> connected_ = false;
  std::atomic<bool> knows_owners_ = false;
  caf::actor_system_config config_;
  caf::actor_system system_;
  remote::gateway gateway_;
  std::vector<std::unique_ptr<session>> idle_;
};

/// One actor's conversation with the gateway, for one thread. Its leases and subscriptions end
/// with it. It puts the connection's key in each request. Answers are told apart by type and order
/// alone, so after a failure with other requests under way, or a timeout, begin a new session.
class session {
 public:
  explicit session(connection& server);
  ~session();
  session(const session&) = delete;
  session& operator=(const session&) = delete;

  /// Sends a request without waiting for its answer, so that appends can be pipelined.
  template <class Request>
  void send(Request request) {
    request.key = server_.key();
    ++unanswered_;
    self_->send(gateway_, std::move(request));
  }

  /// Waits for the next message of this type, and drops others. Throws the first error.
  template <class Answer>
  Answer receive(std::chrono::milliseconds timeout = std::chrono::minutes{2}) {
    for (auto deadline = clock::now() + timeout;;) {
      auto message = next(deadline);
      if (auto* wanted = std::get_if<Answer>(&message)) return std::move(*wanted);
    }
  }

  template <class Request>
  auto call(Request request) {
    send(std::move(request));
    return receive<caf::detail::tl_head_t<
        caf::response_type_t<remote::gateway_with_owners::signatures, Request>>>();
  }

  /// Creates an upload for `owner`. If that is empty, the key decides who owns it.
  remote::lease create(remote::create request, const std::string& owner);

  /// Requests that have not been answered with success.
  std::size_t unanswered() const { return unanswered_; }

 private:
  using clock = std::chrono::steady_clock;
  using any_message = std::variant<remote::status, remote::lease, remote::credit, remote::content,
                                   remote::cancelled, remote::state_change>;
  any_message next(clock::time_point deadline);

  connection& server_;
  remote::gateway_with_owners gateway_;
  caf::scoped_actor self_;
  std::size_t unanswered_ = 0;
};

/// Content that can be read from any offset, and that does not change meanwhile.
struct source {
  std::uint64_t size = 0;
  /// Gives `size` bytes from `offset` on.
  std::function<std::string(std::uint64_t offset, std::size_t size)> read;
};

struct upload_options {
  remote::metadata_pairs metadata;
  /// The id of an upload to continue. Its writer, if it has one, is replaced.
  std::string resume;
  /// A later call with the same key continues the same upload. Random if empty.
  std::string idempotency_key;
  /// Sends the source's SHA-256, so that the server rejects any other content.
  bool check_digest = true;
  /// How long to retry without progress after a lost connection or a busy server.
  std::chrono::milliseconds patience = std::chrono::minutes{1};
  /// Called once the upload has an id, and then as the server takes bytes.
  std::function<void(const std::string& id, std::uint64_t offset)> on_progress;
  /// The user inside the tenant who owns a new upload. If it is empty, the key decides.
  std::string owner;
};

/// Uploads, resuming as often as it takes, and returns when the upload is READY.
remote::status upload(connection& server, const source& content, upload_options settings = {});

/// The same for a file, whose name becomes the metadata `filename` unless that is given.
remote::status upload(connection& server, const std::filesystem::path& file,
                      upload_options settings = {});

}  // namespace berth::client
