#include "persistence/content/content_store.hpp"

namespace berth {

std::string digest_of(content_reader& reader) {
  running_digest digest;
  std::vector<char> buffer(std::size_t{256} << 10);
  std::uint64_t offset = 0;
  while (const std::size_t size = reader.read(offset, buffer)) {
    digest.update({buffer.data(), size});
    offset += size;
  }
  return digest.value();
}

}  // namespace berth
