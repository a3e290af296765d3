#include <iostream>

#include "io/cli/command.hpp"
#include "io/remote/gateway/certificates.hpp"

namespace berth::cli {
namespace {

void define_certificates(command& certificates) {
  auto& directory = certificates.keep<std::string>();
  auto& clients = certificates.keep<std::vector<std::string>>();
  certificates.argument("DIR", directory, "Where the CA is, or is made");
  certificates.option("--client NAME", clients, "A client to issue for (default: client)");
  certificates.on_run([&] {
    if (clients.empty()) clients = {"client"};
    auto made = remote::make_certificates(directory, clients);
    for (const auto& folder : made) std::cout << "Made " << folder.string() << '\n';
    if (made.empty()) std::cout << "All these certificates exist, and are kept.\n";
    return exit_ok;
  });
}

const registration certificates_command{
    "certificates", "Make the CA and certificates of the actor port", define_certificates};

}  // namespace
}  // namespace berth::cli
