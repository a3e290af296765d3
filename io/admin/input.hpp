#pragma once

// Reads what a caller sent. Whatever is unknown, repeated or of the wrong form is refused with an
// `invalid_request` that names it, since a misspelt limit must not pass as no limit.

#include <initializer_list>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "io/http/route.hpp"

namespace berth::admin {

using name_list = std::initializer_list<std::string_view>;

/// The parameters of a URL. An empty one counts as absent.
class query_input {
 public:
  query_input(const http::request& request, name_list known);

  std::optional<std::string> text(std::string_view name) const;
  std::optional<timestamp> time(std::string_view name) const;
  /// `limit`: from 1 to 1,000, and 100 if absent.
  std::size_t page_size() const;

 private:
  const http::request& request_;
};

/// The members of a JSON object. An empty body has none, and one that is null counts as absent.
class body_input {
 public:
  body_input(const http::request& request, name_list known);

  /// Also gives a null member.
  const nlohmann::json* find(std::string_view name) const;

  /// Printable, and from 1 to 256 bytes.
  std::optional<std::string> text(std::string_view name) const;
  /// From 0 to 2^63 - 1.
  std::optional<std::uint64_t> count(std::string_view name) const;
  std::optional<std::vector<std::string>> texts(std::string_view name) const;
  upload_metadata metadata(std::string_view name) const;

 private:
  const nlohmann::json* given(std::string_view name) const;

  nlohmann::json object_;
};

/// Refuses text that is empty, longer than 256 bytes or not printable.
std::string short_text(std::string_view name, std::string_view text);

[[noreturn]] void refuse_input(std::string_view name, std::string_view complaint);

}  // namespace berth::admin
