#include <berth/client.hpp>
#include <cstdlib>
#include <iostream>

int main(int argc, char** argv) try {
  const char* key = std::getenv("BERTH_KEY");
  if (argc != 4 || key == nullptr) {
    std::cerr << "Usage: BERTH_KEY=KEY actor_upload actor://HOST:PORT CERTIFICATES FILE\n";
    return 2;
  }
  berth::client::connection server({argv[1], key, argv[2]});
  auto done = berth::client::upload(server, argv[3]);
  std::cout << done.id << ' ' << done.state << ' ' << done.sha256 << '\n';
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
