#pragma once

// What the administrative commands print: tables for people, or the API's JSON for scripts.

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "io/cli/admin/client.hpp"
#include "io/cli/command.hpp"

namespace berth::cli {

using table_row = std::vector<std::string>;

/// How to show one kind of item.
struct table_form {
  table_row heading;
  table_row (*row_of)(const nlohmann::json& item);
};

/// The options that every administrative command has.
struct admin_options {
  const target& where;
  const bool& json;
};
admin_options add_admin_options(command& owner);

/// Throws if standard output does not take it all.
void print_text(std::string_view text);
/// Aligns the columns. Every cell is made printable.
void print_table(const std::vector<table_row>& rows, std::string_view indent = {});
void print_json(const nlohmann::json& document);
void print_item(const admin_options& options, const table_form& form, const nlohmann::json& item);

/// One of the API's lists.
struct listing {
  std::string collection;
  /// The member of a page that has the items.
  std::string items;
  http::header_list query;
  std::uint64_t limit = UINT64_MAX;
};

/// As one table or one JSON array, a page at a time.
void print_listing(const admin_options& options, const table_form& form, const listing& wanted);

/// An upload's facts, metadata and history.
void print_upload(const admin_options& options, const nlohmann::json& upload);

// Cells. Null shows as `-`.
std::string text_cell(const nlohmann::json& value);
std::string size_cell(const nlohmann::json& bytes);
std::string time_cell(const nlohmann::json& time);
std::string name_cell(const nlohmann::json& upload);
std::string state_cell(const nlohmann::json& upload);
std::string progress_cell(const nlohmann::json& upload);

}  // namespace berth::cli
