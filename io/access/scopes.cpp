#include "io/access/scopes.hpp"

#include <array>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace berth {
namespace {

constexpr auto scope_table = std::to_array<std::pair<scope, std::string_view>>({
    {scope::upload, "upload"},
    {scope::read, "read"},
    {scope::remove, "remove"},
    {scope::list, "list"},
    {scope::share, "share"},
    {scope::all_owners, "all-owners"},
    {scope::admin, "admin"},
});

constexpr std::string_view scope_choices =
    "The scopes are upload, read, remove, list, share, all-owners and admin.";

}  // namespace

std::optional<scope> scope_named(std::string_view name) {
  for (const auto& [value, known] : scope_table)
    if (name == known) return value;
  return std::nullopt;
}

std::uint8_t parse_scopes(const std::vector<std::string>& names) {
  if (names.empty())
    fail(errc::invalid_request, "At least one scope is needed. " + std::string(scope_choices));
  std::uint8_t scopes = 0;
  for (const auto& name : names) {
    const auto value = scope_named(lower_case(name));
    if (!value)
      fail(errc::invalid_request,
           "There is no scope \"" + printable(name, 64) + "\". " + std::string(scope_choices));
    scopes |= static_cast<std::uint8_t>(*value);
  }
  return scopes;
}

std::vector<std::string> names_of_scopes(std::uint8_t scopes) {
  std::vector<std::string> names;
  for (const auto& [value, name] : scope_table)
    if ((scopes & static_cast<unsigned>(value)) != 0) names.emplace_back(name);
  return names;
}

}  // namespace berth
