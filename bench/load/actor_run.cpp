#include <future>

#include "berth/client.hpp"
#include "runs.hpp"

namespace berth::bench {
namespace {

/// A message owns its bytes, so here the generator has to copy.
client::source source_of(const corpus& files, const sample& file) {
  return {file.size, [&files, &file](std::uint64_t offset, std::size_t size) {
            std::string chunk;
            chunk.reserve(size);
            while (chunk.size() < size)
              chunk += files.slice(file, offset + chunk.size(), size - chunk.size());
            return chunk;
          }};
}

void read_back(client::session& talk, const corpus& files, const transfer& stored) {
  const auto& file = files.at(stored.index);
  for (std::uint64_t offset = 0; offset < file.size;) {
    auto piece = talk.call(remote::read{{{}, stored.location}, offset});
    if (piece.length != file.size || piece.bytes.empty() ||
        !files.matches(file, offset, piece.bytes))
      throw std::runtime_error("The server returned other bytes than it was sent.");
    offset += piece.bytes.size();
  }
}

}  // namespace

std::size_t run_over_actors(const workload& work, const corpus& files, meter& gauge) {
  if (work.what != operation::upload || work.parts > 1 || work.checksums)
    throw std::runtime_error("The actor port is driven with plain uploads only.");
  client::connection server({.address = work.url,
                             .key = work.key,
                             .tls_directory = work.trust,
                             .plain_loopback = work.trust.empty()});
  auto upload_some = [&] {
    while (auto next = gauge.next()) {
      const auto& file = files.at(next->index);
      next->location =
          client::upload(server, source_of(files, file), {.check_digest = false, .patience = {}})
              .id;
      gauge.finish(std::move(*next), file.size);
    }
  };
  std::vector<std::future<void>> clients(work.clients);
  gauge.start();
  for (auto& one : clients) one = std::async(std::launch::async, upload_some);
  for (auto& one : clients) one.get();
  gauge.stop();

  client::session talk(server);
  auto chosen = gauge.to_check();
  for (const auto& stored : chosen) read_back(talk, files, stored);
  if (work.remove)
    for (const auto& stored : gauge.uploads()) talk.call(remote::cancel{{{}, stored.location}});
  return chosen.size();
}

}  // namespace berth::bench
