#include <iostream>
#include <utility>

#include "io/cli/command.hpp"
#include "io/remote/gateway/certificates.hpp"

namespace berth::cli {
namespace {

void revoke(const std::filesystem::path& directory, const std::vector<std::string>& clients) {
  const auto list = remote::revoke_clients(directory, clients);
  for (const auto& name : clients) {
    std::cout << "Revoked " << name << '\n';
    if (!exists(directory / name))
      std::cerr << "berth: there is no " << (directory / name).string() << ", so check the name\n";
  }
  std::cout << "A server with its own copy of the folder needs " << list.string() << ".\n";
}

void issue(const std::filesystem::path& directory, const remote::certificate_order& order) {
  const auto made = remote::make_certificates(directory, order);
  for (const auto& [folder, hosts] : made) {
    std::cout << "Made " << folder.string();
    for (const char* separator = " for "; const auto& host : hosts)
      std::cout << std::exchange(separator, ", ") << host;
    std::cout << '\n';
  }
  if (made.empty()) std::cout << "All these certificates exist, and are kept.\n";
}

void define_certificates(command& certificates) {
  auto& directory = certificates.keep<std::string>();
  auto& order = certificates.keep<remote::certificate_order>();
  auto& revoked = certificates.keep<std::vector<std::string>>();
  certificates.argument("DIR", directory, "Where the CA is, or is made");
  certificates.option(
      "--host NAME", order.hosts,
      "Each name or address at which clients reach the server (default: this machine's)");
  certificates.option("--client NAME", order.clients,
                      "A client to issue for (default with a new CA: client)");
  certificates.flag("--renew", order.renew, "Issue all certificates again, except revoked ones");
  certificates.option("--valid-for TIME", order.lifetime, "How long the new certificates last");
  certificates.option("--revoke NAME", revoked, "A client to shut out");
  certificates.on_run([&] {
    if (!revoked.empty()) revoke(directory, revoked);
    if (order.clients.empty() && !exists(std::filesystem::path(directory) / "ca.pem"))
      order.clients = {"client"};
    if (revoked.empty() || order.renew || !order.clients.empty() || !order.hosts.empty())
      issue(directory, order);
    return exit_ok;
  });
}

const registration certificates_command{"certificates",
                                        "Make, renew or revoke the certificates of the actor port",
                                        define_certificates};

}  // namespace
}  // namespace berth::cli
