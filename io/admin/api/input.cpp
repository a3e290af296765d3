#include "io/admin/api/input.hpp"

#include <algorithm>
#include <charconv>

#include "persistence/metadata/quota.hpp"

namespace berth::admin {
namespace {

json query_of(const http::request& request) {
  json given = json::object();
  for (const auto& [name, value] : request.query) {
    if (given.value(name, value) != value) refuse_parameter(name, "is given twice");
    given[name] = value;
  }
  return given;
}

json body_of(const http::request& request) {
  json given = request.body.empty() ? json::object() : json::parse(request.body, nullptr, false);
  if (!given.is_object())
    fail(errc::invalid_request, "The body must be one JSON object, in UTF-8.");
  if (!request.query.empty())
    refuse_parameter(request.query.front().first, "does not belong in the URL");
  return given;
}

}  // namespace

json parameters_in(const http::request& request, const std::vector<std::string_view>& known) {
  json given = request.method == "GET" ? query_of(request) : body_of(request);
  for (const auto& member : given.items()) {
    if (std::ranges::contains(known, member.key())) continue;
    std::string choices;
    for (const std::string_view each : known)
      choices.append(choices.empty() ? "" : ", ").append(each);
    refuse_parameter(member.key(), "is not known here. These are: " + choices);
  }
  return given;
}

void read_value(std::string_view name, const json& value, std::string& into) {
  if (!value.is_string()) refuse_parameter(name, "must be a string");
  value.get_to(into);
}

void read_value(std::string_view name, const json& value, std::uint64_t& into) {
  if (!value.is_number_unsigned() || value.get_to(into) > INT64_MAX)
    refuse_parameter(name, "must be a whole number from 0 to 2^63 - 1");
}

void read_value(std::string_view name, const json& value, std::vector<std::string>& into) {
  if (!value.is_array() || !std::all_of(value.begin(), value.end(), std::mem_fn(&json::is_string)))
    refuse_parameter(name, "must be an array of strings");
  value.get_to(into);
}

void read_value(std::string_view name, const json& value, upload_metadata& into) {
  constexpr std::size_t most_pairs = 256;
  if (value.is_null()) return;
  if (!value.is_object() || value.size() > most_pairs)
    refuse_parameter(name, "must be an object of at most 256 strings");
  for (const auto& pair : value.items()) {
    if (!pair.value().is_string()) refuse_parameter(pair.key(), "in the metadata must be a string");
    into.set(pair.key(), pair.value().get_ref<const std::string&>());
  }
}

void read_value(std::string_view name, const json& value, page_size& into) {
  std::string text;
  read_value(name, value, text);
  const char* const end = text.data() + text.size();
  const auto [stop, problem] = std::from_chars(text.data(), end, into.items);
  // Text that is no number becomes zero, which `check_parameter` refuses.
  if (!text.empty() && (stop != end || problem != std::errc{})) into.items = 0;
}

void read_value(std::string_view name, const json& value, limit_change& into) {
  into.is_given = true;
  if (value.is_null()) into.limit = unlimited;
  if (value != "default") read_value(name, value, into.limit);
}

}  // namespace berth::admin
