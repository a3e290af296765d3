#include "io/cli/target.hpp"

#include <openssl/pem.h>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "config/values.hpp"
#include "io/access/api_key.hpp"
#include "io/server/announcement.hpp"

namespace berth::cli {
namespace {

/// Gives the certificate's public key as libcurl pins it. Empty if the file holds no certificate.
std::string public_key_pin(const std::string& certificate_file) {
  if (certificate_file.empty()) return {};
  const std::unique_ptr<BIO, int (*)(BIO*)> file(BIO_new_file(certificate_file.c_str(), "r"),
                                                 BIO_free);
  const std::unique_ptr<X509, void (*)(X509*)> certificate(
      file ? PEM_read_bio_X509(file.get(), nullptr, nullptr, nullptr) : nullptr, X509_free);
  if (!certificate) return {};
  const auto* key = X509_get_X509_PUBKEY(certificate.get());
  std::string encoded(static_cast<std::size_t>(i2d_X509_PUBKEY(key, nullptr)), '\0');
  auto* end = reinterpret_cast<unsigned char*>(encoded.data());
  i2d_X509_PUBKEY(key, &end);
  return "sha256//" + to_base64(sha256(encoded));
}

/// Returns the server's root URL without a final slash. `--server` may be that root, or the upload
/// URL that ends in `base_path`.
std::string root_of(std::string url, const std::string& base_path) {
  if (!url.contains("://")) {
    throw config::invalid("--server: expected a URL such as https://example.com, not \"" + url +
                          '"');
  }
  if (!url.ends_with('/')) url += '/';
  const bool names_files = url.ends_with(base_path) && !url.ends_with('/' + base_path);
  url.resize(url.size() - (names_files ? base_path.size() : 1));
  return url;
}

}  // namespace

void expect_key_is_safe(const server_access& server) {
  if (server.key_dir.empty()) return;
  const auto running = server::find_running_server(server.key_dir);
  if (running && origin_of(running->url) == origin_of(server.url)) return;
  fail(errc::unavailable, "the server of " + server.key_dir + " has stopped");
}

server_access locate_server(const target& where) {
  server_access found{.key = std::string(trim(where.key)), .ca_file = where.ca_file};
  auto base_path = where.local.base_path;
  const auto running = server::find_running_server(where.local.data_dir);
  if (!where.server.empty()) {
    found.url = root_of(where.server, base_path);
  } else {
    if (!running && where.names_directory)
      fail(errc::unavailable, "no server is running on " + where.local.data_dir +
                                  ", or you may not read that directory");
    found.url = running ? running->url : server::local_url(where.local, where.local.listen.port);
  }
  if (running && origin_of(found.url) == origin_of(running->url)) {
    base_path = running->base_path;
    if (found.ca_file.empty()) found.pinned_key = public_key_pin(running->certificate);
    if (found.key.empty()) {
      found.key_dir = where.local.data_dir;
      found.key = read_admin_key(found.key_dir).value_or("");
    }
  }
  found.files_url = found.url + base_path;
  return found;
}

}  // namespace berth::cli
