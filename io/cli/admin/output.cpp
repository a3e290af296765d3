#include "io/cli/admin/output.hpp"

#include <algorithm>
#include <iostream>

#include "base/encoding.hpp"
#include "config/values.hpp"
#include "persistence/metadata/catalog.hpp"

namespace berth::cli {
namespace {

std::size_t characters_in(std::string_view text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](unsigned char each) { return (each & 0xc0) != 0x80; }));
}

/// Aligns the columns, and makes each cell printable. `widths` only grow, so that pages line up.
void print_rows(const std::vector<table_row>& rows, std::vector<std::size_t>& widths,
                std::string_view indent) {
  for (const table_row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], characters_in(printable(row[i])));
  }
  std::string text;
  for (const table_row& row : rows) {
    std::string line(indent);
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      line.append(cell).append(widths[i] - characters_in(cell) + 2, ' ');
    }
    text.append(line, 0, line.find_last_not_of(' ') + 1) += '\n';
  }
  print_text(text);
}

void print_table(const std::vector<table_row>& rows, std::string_view indent = {}) {
  std::vector<std::size_t> widths;
  print_rows(rows, widths, indent);
}

/// Serializes JSON as ASCII, so that nothing in it can act as a terminal's control sequence.
std::string json_text(const nlohmann::json& document, int indent) {
  return document.dump(indent, ' ', true);
}

std::vector<table_row> facts_of(const nlohmann::json& upload) {
  std::vector<table_row> facts{{"Id", text_cell(upload.at("id"))},
                               {"Tenant", text_cell(upload.at("tenant"))},
                               {"Owner", text_cell(upload.value("owner", nlohmann::json()))},
                               {"Path", text_cell(upload.value("path", nlohmann::json()))},
                               {"State", state_cell(upload)},
                               {"Size", progress_cell(upload)},
                               {"SHA-256", text_cell(upload.at("sha256"))},
                               {"Created", time_cell(upload.at("created_at"))},
                               {"Expires", time_cell(upload.at("expires_at"))},
                               {"Reason", text_cell(upload.at("reason"))}};
  if (const nlohmann::json& entry = upload.at("recovery"); !entry.is_null()) {
    facts.push_back({"Recovery", entry.at("parked") == true ? "parked" : "retrying"});
    facts.push_back({"Last error", text_cell(entry.at("last_error"))});
  }
  std::erase_if(facts, [](const table_row& fact) { return fact.back() == "-"; });
  return facts;
}

}  // namespace

admin_options add_admin_options(command& owner) {
  bool& json = owner.keep<bool>();
  owner.flag("--json", json, "Print JSON, as the API gives it.");
  return {.where = owner.target_options(), .json = json};
}

void print_text(std::string_view text) {
  if (!(std::cout << text << std::flush)) fail(errc::internal, "the output cannot be written");
}

void print_json(const nlohmann::json& document) {
  print_text(json_text(document, 2) + '\n');
}

void print_item(const admin_options& options, const table_form& form, const nlohmann::json& item) {
  if (options.json) return print_json(item);
  print_table({form.heading, form.row_of(item)});
}

void print_pages(const admin_options& options, const table_form& form, const char* items,
                 std::uint64_t limit,
                 const std::function<nlohmann::json(const admin::page_request&)>& fetch) {
  std::vector<std::size_t> widths;
  std::uint64_t printed = 0;
  std::string cursor;
  bool more = true;
  while (more && printed < limit) {
    const auto size = std::min<std::uint64_t>(limit - printed, catalog::page_limit);
    const nlohmann::json page = fetch({.limit = {size}, .cursor = cursor});
    std::vector<table_row> rows;
    std::string text;
    if (widths.empty() && !options.json) rows.push_back(form.heading);
    for (const nlohmann::json& item : page.at(items)) {
      if (options.json)
        text.append(printed == 0 ? "[\n" : ",\n").append(json_text(item, -1));
      else
        rows.push_back(form.row_of(item));
      ++printed;
    }
    print_text(text);
    print_rows(rows, widths, {});
    more = !page.at("next_cursor").is_null();
    if (more) cursor = page.at("next_cursor");
  }
  if (options.json) print_text(printed == 0 ? "[]\n" : "\n]\n");
  if (more) std::cerr << "berth: there are more than these " << printed << " (see --limit)\n";
}

void print_upload(const admin_options& options, const nlohmann::json& upload) {
  if (options.json) return print_json(upload);
  print_table(facts_of(upload));

  std::vector<table_row> rows;
  for (const auto& pair : upload.at("metadata").items())
    rows.push_back({pair.key(), text_cell(pair.value())});
  if (!rows.empty()) print_text("\nMetadata\n");
  print_table(rows, "  ");

  rows.clear();
  for (const nlohmann::json& entry : upload.at("history"))
    rows.push_back(
        {text_cell(entry.at("at")), text_cell(entry.at("event")), text_cell(entry.at("detail"))});
  print_text("\nHistory\n");
  print_table(rows, "  ");
}

std::string text_cell(const nlohmann::json& value) {
  if (value.is_null()) return "-";
  return value.is_string() ? value.get<std::string>() : value.dump();
}

std::string size_cell(const nlohmann::json& bytes) {
  return bytes.is_null() ? "-" : config::format_size(bytes.get<std::uint64_t>());
}

std::string time_cell(const nlohmann::json& time) {
  return time.is_null() ? "-" : text_cell(time).substr(0, 19) + 'Z';
}

std::string name_cell(const nlohmann::json& upload) {
  const nlohmann::json& metadata = upload.at("metadata");
  return metadata.value("filename", metadata.value("name", "-"));
}

std::string state_cell(const nlohmann::json& upload) {
  return text_cell(upload.at("state")) + (upload.at("ambiguous") == true ? " (ambiguous)" : "");
}

std::string progress_cell(const nlohmann::json& upload) {
  const nlohmann::json& length = upload.at("length");
  if (upload.at("offset") == length) return size_cell(length);
  return size_cell(upload.at("offset")) + " of " + (length.is_null() ? "?" : size_cell(length));
}

}  // namespace berth::cli
