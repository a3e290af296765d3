#include "servers.hpp"

#include <arpa/inet.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <sstream>
#include <stdexcept>

#include "base/result.hpp"
#include "persistence/content/s3/client.hpp"

namespace berth::testing {
namespace {

constexpr const char* test_access_key = "berth-test";
constexpr const char* test_secret_key = "berth-test-secret";

/// Sets `address` to the host and the port.
int listen_on_loopback(std::string& address) {
  const int listener = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in local{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof local;
  auto* generic = reinterpret_cast<sockaddr*>(&local);
  if (listener < 0 || ::bind(listener, generic, size) != 0 || ::listen(listener, 16) != 0 ||
      ::getsockname(listener, generic, &size) != 0)
    throw std::runtime_error("cannot listen on loopback");
  address = "127.0.0.1:" + std::to_string(ntohs(local.sin_port));
  return listener;
}

pid_t spawn_minio(const std::string& address, const std::string& directory) {
  const std::string user = std::string("MINIO_ROOT_USER=") + test_access_key;
  const std::string password = std::string("MINIO_ROOT_PASSWORD=") + test_secret_key;
  const std::string home = "HOME=" + directory;
  const std::string data = directory + "/data";
  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("cannot fork");
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  execlp("env", "env", user.c_str(), password.c_str(), home.c_str(), "MINIO_BROWSER=off",
         "MINIO_UPDATE=off", "minio", "server", "--quiet", "--address", address.c_str(),
         data.c_str(), nullptr);
  _exit(127);
}

/// Empty once the connection has closed.
std::string read_request(int connection) {
  std::string request;
  std::array<char, 4096> buffer{};
  for (;;) {
    if (const std::size_t end = request.find("\r\n\r\n"); end != std::string::npos) {
      const std::size_t field = request.find("Content-Length: ");
      const std::size_t length = field < end ? std::stoul(request.substr(field + 16, 12)) : 0;
      if (request.size() >= end + 4 + length) return request;
    }
    const ssize_t size = ::read(connection, buffer.data(), buffer.size());
    if (size <= 0) return {};
    request.append(buffer.data(), size);
  }
}

bool is_on_path(const std::string& program) {
  const char* path = std::getenv("PATH");
  std::istringstream directories(path == nullptr ? "" : path);
  for (std::string each; std::getline(directories, each, ':');)
    if (::access((std::filesystem::path(each) / program).c_str(), X_OK) == 0) return true;
  return false;
}

}  // namespace

content_scratch::content_scratch() {
  std::string name = std::filesystem::temp_directory_path() / "berth-content-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = name;
}

content_scratch::~content_scratch() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

std::string content_scratch::write(const std::string& name, const std::string& text) const {
  create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name, std::ios::binary) << text;
  return path_ / name;
}

s3::aws_environment::lookup aws_variables(std::map<std::string, std::string> variables) {
  if (!variables.contains("AWS_EC2_METADATA_SERVICE_ENDPOINT"))
    variables["AWS_EC2_METADATA_DISABLED"] = "true";
  variables.emplace("HOME", "/nonexistent");
  return [variables = std::move(variables)](const char* name) {
    const auto found = variables.find(name);
    return found == variables.end() ? nullptr : found->second.c_str();
  };
}

s3::aws_environment::lookup aws_test_keys() {
  return aws_variables(
      {{"AWS_ACCESS_KEY_ID", test_access_key}, {"AWS_SECRET_ACCESS_KEY", test_secret_key}});
}

const minio_server& minio_server::shared() {
  if (!is_on_path("minio")) {
    constexpr int skipped = 77;
    std::cerr
        << "The tests on S3 need minio on the PATH. To run the others: ctest -R '^content$'\n";
    std::exit(std::getenv("CI") == nullptr ? skipped : EXIT_FAILURE);
  }
  static const minio_server server;
  return server;
}

minio_server::minio_server() {
  for (int attempt = 0; attempt < 5; ++attempt) {
    std::string address;
    ::close(listen_on_loopback(address));
    endpoint_ = "http://" + address;
    process_ = spawn_minio(address, directory_.path());
    s3::client client("s3://uploads", {.endpoint = endpoint_},
                      s3::aws_environment(aws_test_keys()));
    const auto make_bucket = [&] {
      client.send({.method = "PUT", .tolerated = {"BucketAlreadyOwnedByYou"}});
    };
    // It exits if another program has taken the port meanwhile.
    for (int count = 0; waitpid(process_, nullptr, WNOHANG) == 0; ++count) {
      if (catch_failure(make_bucket)) return;
      if (count == 60) kill(process_, SIGKILL);
    }
  }
  throw std::runtime_error("MinIO did not start. These tests need it as `minio` on the PATH.");
}

minio_server::~minio_server() {
  kill(process_, SIGKILL);
  waitpid(process_, nullptr, 0);
}

scripted_server::scripted_server(std::vector<scripted_reply> script)
    : script_(std::move(script)), listener_(listen_on_loopback(url_)) {
  url_.insert(0, "http://");
  acceptor_ = std::thread([this] {
    for (;;) {
      const int connection = ::accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC);
      if (connection < 0) return;
      const std::scoped_lock lock(mutex_);
      connections_.push_back(connection);
      threads_.emplace_back([this, connection] { serve(connection); });
    }
  });
}

scripted_server::~scripted_server() {
  ::shutdown(listener_, SHUT_RDWR);
  acceptor_.join();
  for (const int connection : connections_) ::shutdown(connection, SHUT_RDWR);
  for (std::thread& thread : threads_) thread.join();
  for (const int connection : connections_) ::close(connection);
  ::close(listener_);
}

void scripted_server::serve(int connection) {
  for (;;) {
    std::string request = read_request(connection);
    if (request.empty()) break;
    std::unique_lock lock(mutex_);
    const scripted_reply& reply = script_.at(std::min(requests_.size(), script_.size() - 1));
    requests_.push_back(std::move(request));
    lock.unlock();
    if (reply.status == 0) break;
    std::string text = "HTTP/1.1 " + std::to_string(reply.status);
    text.append(" Scripted\r\nContent-Length: ").append(std::to_string(reply.body.size()));
    text.append("\r\n").append(reply.headers).append("\r\n").append(reply.body, 0, reply.cut_after);
    if (::send(connection, text.data(), text.size(), MSG_NOSIGNAL) < 0 ||
        reply.cut_after != std::string::npos)
      break;
  }
  ::shutdown(connection, SHUT_RDWR);
}

std::vector<std::string> scripted_server::requests() const {
  const std::scoped_lock lock(mutex_);
  return requests_;
}

std::size_t scripted_server::connections() const {
  const std::scoped_lock lock(mutex_);
  return connections_.size();
}

}  // namespace berth::testing
