#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "config/table.hpp"
#include "config/values.hpp"

namespace berth::config {
namespace {

template <class Parser>
auto parse_within(const definition& setting, std::string_view text, Parser parse) {
  const auto value = parse(text);
  const auto bounds = parse_list(setting.allowed);
  if (!bounds.empty() && value < parse(bounds[0])) throw invalid("expected at least " + bounds[0]);
  if (bounds.size() > 1 && value > parse(bounds[1])) throw invalid("expected at most " + bounds[1]);
  return value;
}

std::string alternatives(const std::vector<std::string>& items) {
  std::string text;
  for (const auto& item : items) {
    if (!text.empty()) text += &item == &items.back() ? " or " : ", ";
    text += item;
  }
  return text;
}

std::string parse_choice(const definition& setting, std::string_view text) {
  auto word = lower_case(trim(text));
  const auto choices = parse_list(setting.allowed);
  if (std::ranges::count(choices, word) == 0) throw invalid("expected " + alternatives(choices));
  return word;
}

std::string parse_url(const definition& setting, std::string_view text) {
  text = trim(text);
  if (text.empty()) return {};
  const auto beginnings = parse_list(setting.allowed);
  for (const auto& beginning : beginnings) {
    if (lower_case(text).starts_with(beginning) && text.size() > beginning.size()) {
      return beginning + std::string(text.substr(beginning.size()));
    }
  }
  throw invalid("expected a URL that begins with " + alternatives(beginnings));
}

/// Trims a path, and refuses a leading `~`, which only a shell would expand.
std::string parse_path(std::string_view text) {
  text = trim(text);
  if (text == "~" || text.starts_with("~/")) throw invalid("expected a path written without ~");
  return std::string(text);
}

template <class Value>
void store(settings& target, const definition& setting, Value value) {
  target.*std::get<Value settings::*>(setting.member) = std::move(value);
}

void store_number(settings& target, const definition& setting, std::string_view text) {
  const auto parse = setting.written_as == form::size ? parse_size : parse_count;
  if (std::holds_alternative<std::uint64_t settings::*>(setting.member)) {
    return store(target, setting, parse_within(setting, text, parse));
  }
  std::optional<std::uint64_t> number;
  if (!trim(text).empty()) number = parse_within(setting, text, parse);
  store(target, setting, number);
}

}  // namespace

std::string variable_of(const definition& setting) {
  std::string name = "BERTH_";
  for (const char letter : setting.name) {
    name += letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
  }
  return name;
}

std::string_view placeholder_of(const definition& setting) {
  switch (setting.written_as) {
    case form::toggle:
      return "";
    case form::count:
      return "N";
    case form::size:
      return "SIZE";
    case form::time:
      return "TIME";
    case form::address:
      return "HOST:PORT";
    case form::path:
      return "PATH";
    case form::url:
      return "URL";
    case form::choice:
      return setting.allowed;
    case form::list:
      return "LIST";
    case form::words:
      return "COMMAND";
    case form::text:
    case form::secret:
      break;
  }
  return "TEXT";
}

void assign(settings& target, const definition& setting, std::string_view text) {
  switch (setting.written_as) {
    case form::toggle:
      return store(target, setting, parse_switch(text));
    case form::count:
    case form::size:
      return store_number(target, setting, text);
    case form::time:
      return store(target, setting, parse_within(setting, text, parse_duration));
    case form::address:
      return store(target, setting, parse_address(text));
    case form::url:
      return store(target, setting, parse_url(setting, text));
    case form::choice:
      return store(target, setting, parse_choice(setting, text));
    case form::list:
      return store(target, setting, parse_list(text));
    case form::words:
      return store(target, setting, parse_words(text));
    case form::path:
      return store(target, setting, parse_path(text));
    case form::text:
    case form::secret:
      return store(target, setting, std::string(trim(text)));
  }
}

void assign_items(settings& target, const definition& setting, settings::list items) {
  if (!std::holds_alternative<settings::list settings::*>(setting.member)) {
    throw invalid("expected one value, not a list");
  }
  store(target, setting, std::move(items));
}

}  // namespace berth::config

berth::settings::settings() {
  for (const auto& section : config::sections()) {
    for (const auto& setting : section.definitions) config::assign(*this, setting, setting.preset);
  }
}
