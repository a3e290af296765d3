#include "persistence/content/content_store.hpp"

namespace berth {

std::string digest_of(content_reader& reader) {
  running_digest digest;
  std::vector<char> buffer(std::size_t{256} << 10);
  for (std::uint64_t offset = 0; const std::size_t size = reader.read(offset, buffer);
       offset += size)
    digest.update({buffer.data(), size});
  return digest.value();
}

}  // namespace berth
