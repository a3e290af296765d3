#include "persistence/metadata/packing.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace berth {
namespace {

[[noreturn]] void fail_unpacking() {
  fail(errc::internal, "A record in the database is damaged.");
}

template <class Number>
Number unpack_number(std::string_view digits, int base) {
  Number number{};
  const auto [stop, fault] = std::from_chars(digits.begin(), digits.end(), number, base);
  if (fault != std::errc{} || stop != digits.end()) fail_unpacking();
  return number;
}

}  // namespace

void packer::put_number(std::int64_t number) {
  std::array<char, 24> digits{};
  char* end = std::to_chars(digits.data(), digits.data() + digits.size() - 1, number).ptr;
  *end++ = '\t';
  text_.append(digits.data(), end - digits.data());
}

void packer::put(const std::string& bytes) {
  constexpr std::string_view hex_digits = "0123456789ABCDEF";
  const auto needs_escape = [](unsigned char c) { return c < ' ' || c > '~' || c == '%'; };
  for (std::string_view rest = bytes; !rest.empty(); rest.remove_prefix(1)) {
    const std::size_t plain = std::ranges::find_if(rest, needs_escape) - rest.begin();
    text_.append(rest.substr(0, plain));
    rest.remove_prefix(plain);
    if (rest.empty()) break;
    const auto byte = static_cast<unsigned char>(rest.front());
    text_.append({'%', hex_digits[byte >> 4], hex_digits[byte & 15]});
  }
  text_ += '\t';
}

std::string_view unpacker::next_field() {
  const std::size_t end = rest_.find('\t');
  if (end == std::string_view::npos) fail_unpacking();
  const std::string_view field = rest_.substr(0, end);
  rest_.remove_prefix(end + 1);
  return field;
}

std::int64_t unpacker::next_number() {
  return unpack_number<std::int64_t>(next_field(), 10);
}

void unpacker::take(std::string& bytes) {
  std::string_view rest = next_field();
  bytes.reserve(rest.size());
  for (std::size_t escape = 0; (escape = rest.find('%')) != std::string_view::npos;
       rest.remove_prefix(escape + 3)) {
    if (escape + 3 > rest.size()) fail_unpacking();
    bytes.append(rest.substr(0, escape));
    bytes += static_cast<char>(unpack_number<unsigned char>(rest.substr(escape + 1, 2), 16));
  }
  bytes.append(rest);
}

void unpacker::take(upload_id& id) {
  std::optional<upload_id> parsed = upload_id::parse(next_field());
  if (!parsed) fail_unpacking();
  id = std::move(*parsed);
}

void unpacker::take(upload_metadata& metadata) {
  std::string header;
  take(header);
  if (header.empty()) return;
  result<upload_metadata> parsed = upload_metadata::parse(header);
  if (!parsed) fail_unpacking();
  metadata = std::move(parsed).value();
}

}  // namespace berth
