#include "persistence/content/content_store.hpp"

namespace berth {

void read_all(content_reader& reader, const std::function<void(std::string_view)>& take,
              std::size_t chunk_bytes) {
  const auto buffer = std::make_unique_for_overwrite<char[]>(chunk_bytes);
  std::uint64_t offset = 0;
  while (const std::size_t size = reader.read(offset, {buffer.get(), chunk_bytes})) {
    take({buffer.get(), size});
    offset += size;
  }
}

std::string digest_of(content_reader& reader) {
  running_digest digest;
  read_all(reader, [&](std::string_view chunk) { digest.update(chunk); });
  return digest.value();
}

}  // namespace berth
