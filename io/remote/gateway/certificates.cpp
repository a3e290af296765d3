#include "io/remote/gateway/certificates.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/asio/ip/host_name.hpp>
#include <fstream>
#include <functional>
#include <memory>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "messages/ids.hpp"

namespace berth::remote {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::days authority_lifetime{3650};

template <class Object>
using owned = std::unique_ptr<Object, void (*)(Object*)>;

struct identity {
  owned<EVP_PKEY> key{nullptr, EVP_PKEY_free};
  owned<X509> certificate{nullptr, X509_free};
};

void require_crypto(bool succeeded, const std::string& step) {
  if (succeeded) return;
  const char* reason = ERR_reason_error_string(ERR_get_error());
  fail(errc::internal, "Cannot " + step + ": " + (reason ? reason : "no reason given") + ".");
}

owned<BIO> open_pem(const fs::path& file, int flags, mode_t mode = 0) {
  int descriptor = open(file.c_str(), flags | O_CLOEXEC, mode);
  if (descriptor < 0)
    fail(errc::invalid_request, file.string() + ": " + std::generic_category().message(errno));
  return {BIO_new_fd(descriptor, BIO_CLOSE), BIO_free_all};
}

/// Replaces the file in one step, since a running server may read it at any time.
void replace_file(const fs::path& file, mode_t mode, const std::function<bool(BIO*)>& write) {
  const fs::path temporary = file.string() + ".new";
  fs::remove(temporary);
  auto out = open_pem(temporary, O_WRONLY | O_CREAT | O_EXCL, mode);
  require_crypto(write(out.get()) && fsync(static_cast<int>(BIO_get_fd(out.get(), nullptr))) == 0,
                 "write " + file.string());
  fs::rename(temporary, file);
}

void write_certificate(const fs::path& file, const identity& of) {
  replace_file(file, 0644,
               [&](BIO* out) { return PEM_write_bio_X509(out, of.certificate.get()) == 1; });
}

owned<X509> read_certificate(const fs::path& file) {
  owned<X509> read(PEM_read_bio_X509(open_pem(file, O_RDONLY).get(), nullptr, nullptr, nullptr),
                   X509_free);
  require_crypto(read != nullptr, "read " + file.string());
  return read;
}

owned<EVP_PKEY> read_key(const fs::path& file) {
  owned<EVP_PKEY> read(
      PEM_read_bio_PrivateKey(open_pem(file, O_RDONLY).get(), nullptr, nullptr, nullptr),
      EVP_PKEY_free);
  require_crypto(read != nullptr, "read " + file.string());
  return read;
}

owned<EVP_PKEY> read_or_make_key(const fs::path& file) {
  if (fs::exists(file)) return read_key(file);
  owned<EVP_PKEY> made(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  require_crypto(made != nullptr, "make a key");
  replace_file(file, 0600, [&](BIO* out) {
    return PEM_write_bio_PrivateKey(out, made.get(), nullptr, nullptr, 0, nullptr, nullptr) == 1;
  });
  return made;
}

using extension_list = std::vector<std::pair<int, std::string>>;

/// Makes a certificate for `key`. It is signed by `issuer`, or is self-signed if that is null.
identity issue(const std::string& name, owned<EVP_PKEY> key, const identity* issuer,
               std::chrono::milliseconds lifetime, const extension_list& extensions) {
  identity made{.key = std::move(key)};
  const long seconds = std::chrono::ceil<std::chrono::seconds>(lifetime).count();
  made.certificate.reset(X509_new());
  owned<BIGNUM> serial(BN_new(), BN_free);
  auto* certificate = made.certificate.get();
  const auto& signer = issuer != nullptr ? *issuer : made;
  bool good =
      made.key && certificate && serial && X509_set_version(certificate, X509_VERSION_3) &&
      BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
      BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) &&
      X509_time_adj_ex(X509_getm_notBefore(certificate), -1, 0, nullptr) &&
      X509_time_adj_ex(X509_getm_notAfter(certificate), 0, seconds, nullptr) &&
      X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_UTF8,
                                 reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0) &&
      X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate.get())) &&
      X509_set_pubkey(certificate, made.key.get());
  for (const auto& [kind, value] : extensions) {
    owned<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, nullptr, kind, value.c_str()),
                                    X509_EXTENSION_free);
    good = good && extension && X509_add_ext(certificate, extension.get(), -1);
  }
  require_crypto(good && X509_sign(certificate, signer.key.get(), EVP_sha256()) > 0,
                 "make the certificate of " + name);
  return made;
}

identity authority_in(const fs::path& directory) {
  if (fs::exists(directory / "ca.pem"))
    return {read_key(directory / "ca-key.pem"), read_certificate(directory / "ca.pem")};
  auto authority = issue("berth actor CA", read_or_make_key(directory / "ca-key.pem"), nullptr,
                         authority_lifetime,
                         {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                          {NID_key_usage, "critical,keyCertSign"}});
  write_certificate(directory / "ca.pem", authority);
  return authority;
}

bool is_address(const std::string& host) {
  return owned<ASN1_OCTET_STRING>(a2i_IPADDRESS(host.c_str()), ASN1_OCTET_STRING_free) != nullptr;
}

bool is_host(std::string_view host) {
  constexpr std::size_t max_host_bytes = 253;
  const auto is_allowed = [](unsigned char each) {
    return std::isalnum(each) != 0 || each == '-' || each == '.' || each == '_';
  };
  if (is_address(std::string(host))) return true;
  if (host.starts_with("*.")) host.remove_prefix(2);
  return !host.empty() && host.size() <= max_host_bytes && std::ranges::all_of(host, is_allowed);
}

/// The host names in the server's certificate, or this machine's names if it has none.
std::vector<std::string> current_hosts(const fs::path& file) {
  std::vector<std::string> hosts;
  const owned<GENERAL_NAMES> names(
      fs::exists(file) ? static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(
                             read_certificate(file).get(), NID_subject_alt_name, nullptr, nullptr))
                       : nullptr,
      GENERAL_NAMES_free);
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    int kind = 0;
    const void* value = GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(names.get(), i), &kind);
    if (kind != GEN_DNS && kind != GEN_IPADD) continue;
    const auto* text = static_cast<const ASN1_STRING*>(value);
    const std::string raw(text->data, text->data + text->length);
    std::array<char, INET6_ADDRSTRLEN> address{};
    const bool is_ip = kind == GEN_IPADD && inet_ntop(raw.size() == 4 ? AF_INET : AF_INET6,
                                                      raw.data(), address.data(), address.size());
    hosts.push_back(is_ip ? address.data() : raw);
  }
  if (!hosts.empty()) return hosts;
  hosts = {"localhost", "127.0.0.1", "::1"};
  if (auto own = boost::asio::ip::host_name(); is_host(own) && own != "localhost")
    hosts.push_back(std::move(own));
  return hosts;
}

void write_identity(const issued_certificate& wanted, const identity& authority,
                    std::chrono::milliseconds lifetime) {
  extension_list extensions{
      {NID_basic_constraints, "critical,CA:FALSE"},
      {NID_key_usage, "critical,digitalSignature"},
      {NID_ext_key_usage, wanted.hosts.empty() ? "clientAuth" : "serverAuth"}};
  std::string names;
  for (const auto& host : wanted.hosts) names += (is_address(host) ? ",IP:" : ",DNS:") + host;
  if (!names.empty()) extensions.emplace_back(NID_subject_alt_name, names.substr(1));
  const fs::path& folder = wanted.folder;
  fs::create_directory(folder);
  const auto made = issue(folder.filename(), read_or_make_key(folder / "key.pem"), &authority,
                          lifetime, extensions);
  write_certificate(folder / "ca.pem", authority);
  write_certificate(folder / "cert.pem", made);
}

bool is_client_name(const std::string& name) {
  return upload_id::parse(name) && name.size() <= 64 && name != "server" &&
         name != revocation_file && !name.ends_with(".pem");
}

void expect_client_names(const std::vector<std::string>& names) {
  for (const auto& name : names)
    if (!is_client_name(name))
      fail(errc::invalid_request,
           "'" + printable(name) +
               "' cannot name a client: use up to 64 letters, digits and dashes.");
}

void expect_valid(const certificate_order& order, const std::set<std::string>& revoked) {
  expect_client_names(order.clients);
  for (const auto& name : order.clients)
    if (revoked.contains(name))
      fail(errc::invalid_request, "'" + name + "' is revoked. Give the new client another name.");
  for (const auto& host : order.hosts)
    if (!is_host(host))
      fail(errc::invalid_request,
           "'" + printable(host) + "' is no host name or IP address. Give it without a port.");
  if (order.lifetime.count() <= 0 || order.lifetime > authority_lifetime)
    fail(errc::invalid_request, "A certificate is valid for more than 0s, and at most 3650d.");
}

void write_revoked(const fs::path& folder, const std::set<std::string>& names) {
  fs::create_directory(folder);
  replace_file(folder / revocation_file, 0644, [&](BIO* out) {
    return std::ranges::all_of(
        names, [&](const std::string& name) { return BIO_puts(out, (name + '\n').c_str()) > 0; });
  });
}

/// Reads both the CA's list and the server's, since the server's folder may have been moved away.
std::set<std::string> all_revoked(const fs::path& directory) {
  auto names = read_revoked(directory);
  names.merge(read_revoked(directory / "server"));
  return names;
}

[[noreturn]] void fail_on_file(const fs::filesystem_error& thrown) {
  fail(errc::invalid_request, thrown.path1().string() + ": " + thrown.code().message());
}

}  // namespace

std::set<std::string> read_revoked(const fs::path& folder) {
  const fs::path file = folder / revocation_file;
  std::ifstream lines(file);
  if (!lines && errno == ENOENT) return {};
  std::set<std::string> names;
  for (std::string name; std::getline(lines >> std::ws, name);)
    names.insert(name.substr(0, name.find_last_not_of(" \t\r") + 1));
  if (!lines.eof())
    fail(errc::invalid_request, file.string() + ": " + std::generic_category().message(errno));
  return names;
}

fs::path revoke_clients(const fs::path& directory, const std::vector<std::string>& clients) try {
  expect_client_names(clients);
  if (!fs::exists(directory / "ca.pem") || !fs::exists(directory / "ca-key.pem"))
    fail(errc::invalid_request, directory.string() + " holds no CA.");
  auto names = all_revoked(directory);
  names.insert(clients.begin(), clients.end());
  write_revoked(directory, names);
  write_revoked(directory / "server", names);
  return directory / "server" / revocation_file;
} catch (const fs::filesystem_error& thrown) {
  fail_on_file(thrown);
}

std::vector<issued_certificate> make_certificates(const fs::path& directory,
                                                  const certificate_order& order) try {
  const auto revoked = all_revoked(directory);
  expect_valid(order, revoked);
  if (order.renew && !fs::exists(directory / "ca.pem"))
    fail(errc::invalid_request, directory.string() + " holds no CA.");
  fs::create_directories(directory);
  const auto authority = authority_in(directory);
  const auto exists = [&](const std::string& name) {
    return fs::exists(directory / name / "cert.pem");
  };

  std::vector<issued_certificate> made;
  if (const fs::path server = directory / "server"; !order.hosts.empty())
    made.push_back({server, order.hosts});
  else if (order.renew || !exists("server"))
    made.push_back({server, current_hosts(server / "cert.pem")});
  std::set<std::string> clients(order.clients.begin(), order.clients.end());
  std::erase_if(clients, exists);
  if (order.renew)
    for (const auto& entry : fs::directory_iterator(directory))
      if (const std::string name = entry.path().filename();
          is_client_name(name) && exists(name) && !revoked.contains(name))
        clients.insert(name);
  for (const auto& name : clients) made.push_back({.folder = directory / name});

  if (!revoked.empty()) write_revoked(directory / "server", revoked);
  for (const auto& each : made) write_identity(each, authority, order.lifetime);
  return made;
} catch (const fs::filesystem_error& thrown) {
  fail_on_file(thrown);
}

}  // namespace berth::remote
