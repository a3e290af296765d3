#include "io/admin/input.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/time.hpp"
#include "io/http/text.hpp"
#include "persistence/metadata/catalog.hpp"

namespace berth::admin {
namespace {

constexpr std::size_t short_text_bytes = 256;
constexpr std::size_t usual_page_size = 100;

void require_known(std::string_view name, name_list known) {
  if (std::ranges::find(known, name) != known.end()) return;
  std::string choices;
  for (const std::string_view each : known)
    choices.append(choices.empty() ? "" : ", ").append(each);
  refuse_input(name, "is not known here. These are: " + choices);
}

}  // namespace

void refuse_input(std::string_view name, std::string_view complaint) {
  fail(errc::invalid_request, '"' + printable(name, 64) + "\" " + std::string(complaint) + ".");
}

std::string short_text(std::string_view name, std::string_view text) {
  if (text.empty() || printable(text, short_text_bytes) != text)
    refuse_input(name, "must be from 1 to 256 bytes of printable text");
  return std::string(text);
}

query_input::query_input(const http::request& request, name_list known) : request_(request) {
  for (const auto& [name, value] : request.query) {
    require_known(name, known);
    if (request.parameter(name) != value) refuse_input(name, "is given twice");
  }
}

std::optional<std::string> query_input::text(std::string_view name) const {
  const std::string_view value = request_.parameter(name).value_or("");
  if (value.empty()) return std::nullopt;
  if (printable(value) != value)
    refuse_input(name, "must be at most 1,024 bytes of printable text");
  return std::string(value);
}

std::optional<timestamp> query_input::time(std::string_view name) const {
  auto value = text(name);
  if (!value) return std::nullopt;
  // The plus of an offset arrives as a space unless it was escaped.
  std::ranges::replace(*value, ' ', '+');
  const auto parsed = from_rfc3339(*value);
  if (!parsed) refuse_input(name, "must be a time such as 2026-03-01T09:30:00Z, or a date");
  return parsed;
}

std::size_t query_input::page_size() const {
  const auto value = text("limit");
  const std::uint64_t size = value ? http::parse_count(*value).value_or(0) : usual_page_size;
  if (size < 1 || size > catalog::page_limit) refuse_input("limit", "must be from 1 to 1000");
  return size;
}

body_input::body_input(const http::request& request, name_list known)
    : object_(request.body.empty() ? nlohmann::json::object()
                                   : nlohmann::json::parse(request.body, nullptr, false)) {
  if (!object_.is_object())
    fail(errc::invalid_request, "The body must be one JSON object, in UTF-8.");
  if (!request.query.empty())
    refuse_input(request.query.front().first, "does not belong in the URL");
  for (const auto& member : object_.items()) require_known(member.key(), known);
}

const nlohmann::json* body_input::find(std::string_view name) const {
  const auto found = object_.find(name);
  return found == object_.end() ? nullptr : &*found;
}

const nlohmann::json* body_input::given(std::string_view name) const {
  const nlohmann::json* value = find(name);
  return value == nullptr || value->is_null() ? nullptr : value;
}

std::optional<std::string> body_input::text(std::string_view name) const {
  const nlohmann::json* value = given(name);
  if (value == nullptr) return std::nullopt;
  if (!value->is_string()) refuse_input(name, "must be a string");
  return short_text(name, value->get_ref<const std::string&>());
}

std::optional<std::uint64_t> body_input::count(std::string_view name) const {
  const nlohmann::json* value = given(name);
  if (value == nullptr) return std::nullopt;
  if (!value->is_number_unsigned() || value->get<std::uint64_t>() > INT64_MAX)
    refuse_input(name, "must be a whole number from 0 to 2^63 - 1");
  return value->get<std::uint64_t>();
}

std::optional<std::vector<std::string>> body_input::texts(std::string_view name) const {
  const nlohmann::json* value = given(name);
  if (value == nullptr) return std::nullopt;
  if (!value->is_array()) refuse_input(name, "must be an array of strings");
  std::vector<std::string> items;
  for (const nlohmann::json& item : *value) {
    if (!item.is_string()) refuse_input(name, "must be an array of strings");
    items.push_back(short_text(name, item.get_ref<const std::string&>()));
  }
  return items;
}

upload_metadata body_input::metadata(std::string_view name) const {
  constexpr std::size_t most_pairs = 256;
  upload_metadata pairs;
  const nlohmann::json* value = given(name);
  if (value == nullptr) return pairs;
  if (!value->is_object() || value->size() > most_pairs)
    refuse_input(name, "must be an object of at most 256 strings");
  for (const auto& pair : value->items()) {
    if (!pair.value().is_string()) refuse_input(pair.key(), "in the metadata must be a string");
    pairs.set(pair.key(), pair.value().get_ref<const std::string&>());
  }
  return pairs;
}

}  // namespace berth::admin
