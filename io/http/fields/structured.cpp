#include "io/http/fields/structured.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "io/http/text.hpp"

namespace berth::http {
namespace {

/// Follows RFC 9651, 4.2. After a fault nothing is left to read, so every loop ends.
class structured_reader {
 public:
  explicit structured_reader(std::string_view field) : rest_(trim(field)) {}

  bool succeeded() const { return !faulty_ && rest_.empty(); }

  structured_value item() {
    structured_value value = bare_item();
    parameters();
    return value;
  }

  structured_dictionary dictionary() {
    structured_dictionary members;
    while (!rest_.empty()) {
      const std::string_view name = key();
      structured_value value = member_value();
      const auto earlier =
          std::ranges::find_if(members, [&](const auto& each) { return each.first == name; });
      (earlier == members.end() ? members.emplace_back(name, false) : *earlier).second = value;
      expect(members.size() <= max_members);
      rest_ = trim(rest_);
      if (rest_.empty()) break;
      expect(eat(','));
      rest_ = trim(rest_);
      expect(!rest_.empty());
    }
    return members;
  }

 private:
  static constexpr std::size_t max_members = 1024;

  static bool is_digit(char c) { return c >= '0' && c <= '9'; }
  static bool is_lower(char c) { return c >= 'a' && c <= 'z'; }

  char peek() const { return rest_.empty() ? '\0' : rest_.front(); }

  void expect(bool condition) {
    if (condition) return;
    faulty_ = true;
    rest_ = {};
  }

  bool eat(char wanted) {
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view take_while(bool (*allowed)(char)) {
    const std::string_view taken(rest_.begin(), std::ranges::find_if_not(rest_, allowed));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void skip_spaces() {
    take_while([](char c) { return c == ' '; });
  }

  std::string_view key() {
    expect(is_lower(peek()) || peek() == '*');
    return take_while([](char c) {
      return is_lower(c) || is_digit(c) || c == '_' || c == '-' || c == '.' || c == '*';
    });
  }

  structured_value member_value() {
    if (!eat('=')) {
      parameters();
      return true;
    }
    if (!eat('(')) return item();
    for (skip_spaces(); !faulty_ && !eat(')'); skip_spaces()) {
      item();
      expect(peek() == ' ' || peek() == ')');
    }
    parameters();
    return {};
  }

  void parameters() {
    while (eat(';')) {
      skip_spaces();
      key();
      if (eat('=')) bare_item();
    }
  }

  structured_value bare_item() {
    if (peek() == '-' || is_digit(peek())) return number();
    if (eat(':')) return byte_sequence();
    if (eat('?')) {
      const bool truth = eat('1');
      expect(truth || eat('0'));
      return truth;
    }
    if (eat('@'))
      expect(std::holds_alternative<std::int64_t>(number()));
    else if (peek() == '"' || peek() == '%')
      quoted_text(!eat('%'));
    else
      token();
    return {};
  }

  structured_value number() {
    const bool negative = eat('-');
    const std::string_view digits = take_while(is_digit);
    expect(!digits.empty() && digits.size() <= 15);
    if (eat('.')) {
      const std::size_t decimals = take_while(is_digit).size();
      expect(digits.size() <= 12 && decimals >= 1 && decimals <= 3);
      return {};
    }
    const auto size = static_cast<std::int64_t>(parse_count(digits).value_or(0));
    return negative ? -size : size;
  }

  structured_value byte_sequence() {
    const std::optional<std::string> raw = from_base64(take_while([](char c) { return c != ':'; }));
    expect(eat(':') && raw);
    return raw.value_or("");
  }

  void quoted_text(bool has_escapes) {
    expect(eat('"'));
    while (!faulty_ && !eat('"')) {
      if (has_escapes && eat('\\')) expect(peek() == '"' || peek() == '\\');
      expect(peek() >= ' ' && peek() <= '~' && eat(peek()));
    }
  }

  void token() {
    expect(is_lower(peek()) || (peek() >= 'A' && peek() <= 'Z') || peek() == '*');
    take_while([](char c) { return is_token({&c, 1}) || c == ':' || c == '/'; });
  }

  std::string_view rest_;
  bool faulty_ = false;
};

}  // namespace

std::optional<structured_value> parse_item(std::string_view field) {
  structured_reader reader(field);
  structured_value value = reader.item();
  if (!reader.succeeded()) return std::nullopt;
  return value;
}

std::optional<structured_dictionary> parse_dictionary(std::string_view field) {
  structured_reader reader(field);
  structured_dictionary members = reader.dictionary();
  if (!reader.succeeded()) return std::nullopt;
  return members;
}

std::optional<bool> parse_boolean(std::string_view field) {
  const structured_value value = parse_item(field).value_or(structured_value{});
  if (const auto* truth = std::get_if<bool>(&value)) return *truth;
  return std::nullopt;
}

std::optional<std::uint64_t> parse_natural(std::string_view field) {
  const structured_value value = parse_item(field).value_or(structured_value{});
  const auto* number = std::get_if<std::int64_t>(&value);
  if (number == nullptr || *number < 0) return std::nullopt;
  return static_cast<std::uint64_t>(*number);
}

}  // namespace berth::http
