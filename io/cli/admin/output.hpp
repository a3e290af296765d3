#pragma once

// What the administrative commands print: tables for people, or the API's JSON for scripts.

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "io/cli/admin/client.hpp"
#include "io/cli/command.hpp"

namespace berth::cli {

using table_row = std::vector<std::string>;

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

/// Writes to standard output, and throws if that fails.
void print_text(std::string_view text);
void print_json(const nlohmann::json& document);
void print_item(const admin_options& options, const table_form& form, const nlohmann::json& item);

/// Prints the member `items` of each page, as one table or one JSON array, up to `limit` items.
void print_pages(const admin_options& options, const table_form& form, const char* items,
                 std::uint64_t limit,
                 const std::function<nlohmann::json(const admin::page_request&)>& fetch);

/// Runs an operation that lists, and prints its pages.
void print_listing(const admin_options& options, const table_form& form, const char* items,
                   auto operation, std::uint64_t limit = UINT64_MAX) {
  admin_client client(options.where);
  print_pages(options, form, items, limit, [&](const admin::page_request& page) {
    operation.page = page;
    return client.run(operation);
  });
}

void print_upload(const admin_options& options, const nlohmann::json& upload);

// Each formats one cell of a table. Null shows as `-`.
std::string text_cell(const nlohmann::json& value);
std::string size_cell(const nlohmann::json& bytes);
std::string time_cell(const nlohmann::json& time);
std::string name_cell(const nlohmann::json& upload);
std::string state_cell(const nlohmann::json& upload);
std::string progress_cell(const nlohmann::json& upload);

}  // namespace berth::cli
