#include "io/remote/gateway/certificates.hpp"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>

#include "messages/error.hpp"
#include "messages/ids.hpp"

namespace berth::remote {
namespace {

namespace fs = std::filesystem;

constexpr int valid_days = 3650;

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

void write_certificate(const fs::path& file, const identity& of) {
  auto out = open_pem(file, O_WRONLY | O_CREAT | O_EXCL, 0644);
  require_crypto(PEM_write_bio_X509(out.get(), of.certificate.get()) == 1,
                 "write " + file.string());
}

void write_key(const fs::path& file, const identity& of) {
  auto out = open_pem(file, O_WRONLY | O_CREAT | O_EXCL, 0600);
  require_crypto(
      PEM_write_bio_PrivateKey(out.get(), of.key.get(), nullptr, nullptr, 0, nullptr, nullptr) == 1,
      "write " + file.string());
}

/// Signed by `issuer`, or by itself if that is null.
identity issue(const std::string& name, const identity* issuer,
               std::initializer_list<std::pair<int, const char*>> extensions) {
  identity made;
  made.key.reset(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  made.certificate.reset(X509_new());
  owned<BIGNUM> serial(BN_new(), BN_free);
  auto* certificate = made.certificate.get();
  const auto& signer = issuer != nullptr ? *issuer : made;
  bool good =
      made.key && certificate && serial && X509_set_version(certificate, X509_VERSION_3) &&
      BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
      BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) &&
      X509_time_adj_ex(X509_getm_notBefore(certificate), -1, 0, nullptr) &&
      X509_time_adj_ex(X509_getm_notAfter(certificate), valid_days, 0, nullptr) &&
      X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_UTF8,
                                 reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0) &&
      X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate.get())) &&
      X509_set_pubkey(certificate, made.key.get());
  for (auto [kind, value] : extensions) {
    owned<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, nullptr, kind, value),
                                    X509_EXTENSION_free);
    good = good && extension && X509_add_ext(certificate, extension.get(), -1);
  }
  require_crypto(good && X509_sign(certificate, signer.key.get(), EVP_sha256()) > 0,
                 "make the certificate of " + name);
  return made;
}

identity authority_in(const fs::path& directory) {
  identity authority;
  if (fs::exists(directory / "ca.pem")) {
    auto certificate = open_pem(directory / "ca.pem", O_RDONLY);
    auto key = open_pem(directory / "ca-key.pem", O_RDONLY);
    authority.certificate.reset(PEM_read_bio_X509(certificate.get(), nullptr, nullptr, nullptr));
    authority.key.reset(PEM_read_bio_PrivateKey(key.get(), nullptr, nullptr, nullptr));
    require_crypto(authority.certificate && authority.key, "read the CA in " + directory.string());
    return authority;
  }
  authority = issue("berth actor CA", nullptr,
                    {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                     {NID_key_usage, "critical,keyCertSign"}});
  write_key(directory / "ca-key.pem", authority);
  write_certificate(directory / "ca.pem", authority);
  return authority;
}

void write_identity(const fs::path& folder, const identity& authority, const char* role) {
  auto made = issue(folder.filename(), &authority,
                    {{NID_basic_constraints, "critical,CA:FALSE"},
                     {NID_key_usage, "critical,digitalSignature"},
                     {NID_ext_key_usage, role}});
  fs::create_directory(folder);
  write_key(folder / "key.pem", made);
  write_certificate(folder / "ca.pem", authority);
  write_certificate(folder / "cert.pem", made);
}

}  // namespace

std::vector<fs::path> make_certificates(const fs::path& directory,
                                        const std::vector<std::string>& clients) try {
  for (const auto& name : clients)
    if (!upload_id::parse(name) || name.size() > 64 || name == "server" || name.ends_with(".pem"))
      fail(errc::invalid_request,
           "'" + name + "' cannot name a client: use up to 64 letters, digits and dashes.");
  fs::create_directories(directory);
  auto authority = authority_in(directory);
  std::vector<fs::path> made;
  auto add = [&](const std::string& name, const char* role) {
    if (fs::exists(directory / name / "cert.pem")) return;
    write_identity(made.emplace_back(directory / name), authority, role);
  };
  add("server", "serverAuth");
  for (const auto& name : clients) add(name, "clientAuth");
  return made;
} catch (const fs::filesystem_error& thrown) {
  fail(errc::invalid_request, thrown.path1().string() + ": " + thrown.code().message());
}

}  // namespace berth::remote
