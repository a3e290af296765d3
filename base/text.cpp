#include "base/text.hpp"

#include <algorithm>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "base/encoding.hpp"

namespace berth {
namespace {

char lower_letter(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

}  // namespace

std::optional<std::string> find_header(const header_list& headers, std::string_view name) {
  const auto found = std::ranges::find(headers, name, &header_list::value_type::first);
  return found == headers.end() ? std::nullopt : std::optional(found->second);
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(blanks)));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

bool equals_ignoring_case(std::string_view left, std::string_view right) {
  return left.size() == right.size() &&
         std::ranges::equal(left, right, {}, lower_letter, lower_letter);
}

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) c = lower_letter(c);
  return lowered;
}

std::string percent_encode(std::string_view text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

std::string percent_encode_path(std::string_view path) {
  return boost::urls::encode(path, boost::urls::unreserved_chars + '/');
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  decoded.reserve(text.size());
  while (!text.empty()) {
    const auto octet =
        text.size() >= 3 && text[0] == '%' ? from_hex(text.substr(1, 2)) : std::nullopt;
    decoded += octet ? octet->front() : text.front();
    text.remove_prefix(octet ? 3 : 1);
  }
  return decoded;
}

}  // namespace berth
