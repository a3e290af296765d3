#pragma once

// Reads an operation's parameters from an HTTP request. One that is unknown, repeated or of the
// wrong type is refused by name, so that a misspelt limit cannot pass as no limit.

#include "io/admin/operations.hpp"
#include "io/http/route.hpp"

namespace berth::admin {

/// The parameters in the query of a GET, or in the body of any other request, as a JSON object.
json parameters_in(const http::request& request, const std::vector<std::string_view>& known);

void read_value(std::string_view name, const json& value, std::string& into);
void read_value(std::string_view name, const json& value, std::uint64_t& into);
void read_value(std::string_view name, const json& value, std::vector<std::string>& into);
void read_value(std::string_view name, const json& value, upload_metadata& into);
void read_value(std::string_view name, const json& value, page_size& into);
void read_value(std::string_view name, const json& value, limit_change& into);

template <class Value>
void read_value(std::string_view name, const json& value, std::optional<Value>& into) {
  if (!value.is_null()) read_value(name, value, into.emplace());
}

void read_parameters(const http::request& request, has_parameters auto& operation) {
  std::vector<std::string_view> known;
  operation.parameters([&](std::string_view name, auto& /*member*/) { known.push_back(name); });
  const json given = parameters_in(request, known);
  operation.parameters([&](const char* name, auto& member) {
    if (given.contains(name)) read_value(name, given[name], member);
  });
}

}  // namespace berth::admin
