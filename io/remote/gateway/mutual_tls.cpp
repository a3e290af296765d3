#include "io/remote/gateway/mutual_tls.hpp"

#include <openssl/err.h>
#include <spdlog/spdlog.h>

#include <array>
#include <ctime>
#include <fstream>
#include <sstream>

#include "base/encoding.hpp"
#include "base/result.hpp"
#include "io/remote/gateway/certificates.hpp"

namespace berth::remote {
namespace {

namespace ssl = boost::asio::ssl;

constexpr std::chrono::days expiry_notice{30};

std::string certificates_in(const std::filesystem::path& directory) {
  std::ostringstream text;
  for (const char* name : {"ca.pem", "cert.pem"}) text << std::ifstream(directory / name).rdbuf();
  return text.str();
}

ssl::context load_context(const std::filesystem::path& directory) try {
  ssl::context tls(ssl::context::tlsv13_server);
  tls.set_verify_mode(ssl::verify_peer | ssl::verify_fail_if_no_peer_cert);
  SSL_CTX_set_mode(tls.native_handle(), SSL_MODE_ENABLE_PARTIAL_WRITE);
  SSL_CTX_set_num_tickets(tls.native_handle(), 0);
  tls.load_verify_file(directory / "ca.pem");
  tls.use_certificate_chain_file(directory / "cert.pem");
  tls.use_private_key_file(directory / "key.pem", ssl::context::pem);
  return tls;
} catch (const boost::system::system_error& thrown) {
  // OpenSSL keeps one error queue for each thread. An error left in it would fail the next
  // handshake.
  ERR_clear_error();
  fail(errc::invalid_request, "actor-tls-dir: " + directory.string() +
                                  " must hold ca.pem, cert.pem and key.pem: " + thrown.what());
}

certificate_holder holder_of(const X509* certificate) {
  std::array<char, 256> name{};
  X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), NID_commonName, name.data(),
                            name.size());
  std::tm end{};
  ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &end);
  return {name.data(), std::chrono::sys_seconds{std::chrono::seconds{timegm(&end)}}};
}

/// Returns the certificate's time left in seconds, since a distant date overflows nanoseconds.
std::chrono::seconds time_left(const certificate_holder& holder) {
  return holder.expires_at -
         std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
}

void warn_of_expiry(const certificate_holder& holder) {
  if (time_left(holder) >= expiry_notice) return;
  spdlog::warn(
      "The actor port's certificate '{}' has {} days left. Run `berth certificates DIR --renew`.",
      printable(holder.name),
      std::max<long>(0, std::chrono::floor<std::chrono::days>(time_left(holder)).count()));
}

}  // namespace

mutual_tls::mutual_tls(std::filesystem::path directory)
    : directory_(std::move(directory)),
      loaded_(certificates_in(directory_)),
      context_(load_context(directory_)),
      revoked_(read_revoked(directory_)) {
  review_own_certificate();
}

void mutual_tls::refresh() {
  // Revocations are only ever added, so a missing or half-copied file readmits nobody.
  const result<> listed = catch_failure([&] { revoked_.merge(read_revoked(directory_)); });
  const result<> renewed = catch_failure([&] {
    std::string current = certificates_in(directory_);
    if (current == loaded_) return;
    context_ = load_context(directory_);
    loaded_ = std::move(current);
    next_review_ = {};
    spdlog::info("The actor port uses its new certificate.");
  });
  const result<>& outcome = listed ? renewed : listed;
  const std::string problem = outcome ? "" : outcome.error().message;
  if (std::exchange(last_problem_, problem) != problem && !outcome)
    spdlog::error("The actor port keeps what it had read before: {}", problem);
  if (std::chrono::steady_clock::now() >= next_review_) review_own_certificate();
}

void mutual_tls::review_own_certificate() {
  next_review_ = std::chrono::steady_clock::now() + std::chrono::days{1};
  const X509* own = SSL_CTX_get0_certificate(context_.native_handle());
  warn_of_expiry(holder_of(own));
  if (X509_get_ext_by_NID(own, NID_subject_alt_name, -1) < 0)
    spdlog::warn(
        "The actor port's certificate names no host, so only clients of version 0.1.0 accept it. "
        "Run `berth certificates DIR --host NAME`.");
}

certificate_holder mutual_tls::client_of(const SSL* session) {
  certificate_holder client = holder_of(SSL_get0_peer_certificate(session));
  warn_of_expiry(client);
  return client;
}

const char* mutual_tls::refusal_of(const certificate_holder& client) const {
  if (revoked_.contains(client.name)) return "its certificate is revoked";
  return time_left(client).count() < 0 ? "its certificate has expired" : nullptr;
}

}  // namespace berth::remote
