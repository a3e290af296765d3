#include <array>

#include "persistence/content/filesystem/file_system.hpp"
#include "servers.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/seeded_random.hpp"

namespace berth::testing {

TEST_CASE("A file holds its bytes whatever the size and alignment of each write") {
  seeded_random random(GENERATE(range(1, 9)));
  constexpr std::size_t size = std::size_t{6} << 20;
  std::string memory(size + (2 * disk_block_bytes), '\0');
  for (std::size_t i = 0; i < memory.size(); ++i) memory[i] = static_cast<char>(i % 251);
  const std::size_t skew = -reinterpret_cast<std::uintptr_t>(memory.data()) % disk_block_bytes;
  const std::string_view content = std::string_view(memory).substr(skew, size);

  const content_scratch place;
  const auto directory = posix_file_system()->open(place.path());
  const auto file = directory->create("file");
  constexpr auto limits = std::to_array<std::size_t>({10, 5000, 400'000, 400'000});
  for (std::size_t offset = 0; offset < size;) {
    const std::size_t start = offset;
    std::vector<bytes> chunks;
    for (std::size_t count = 1 + random.below(5); count > 0; --count) {
      const std::string_view piece =
          content.substr(offset, random.below(limits.at(random.below(4))));
      chunks.push_back(random.one_in(5) ? bytes::of(std::string(piece)) : bytes{.view = piece});
      offset += piece.size();
    }
    file->write(start, chunks);
    if (random.one_in(6)) REQUIRE(file->status().size == offset);
  }
  posix_file_system()->sync_all(std::array{file.get()});

  std::string stored(size + 1, '\0');
  stored.resize(directory->open("file", open_mode::read)->read(0, stored));
  CHECK((stored == content));
}

}  // namespace berth::testing
