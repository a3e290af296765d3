#include "base/encoding.hpp"
#include "io/admin/operations.hpp"
#include "persistence/metadata/catalog.hpp"

namespace berth::admin {

void refuse_parameter(std::string_view name, std::string_view complaint) {
  fail(errc::invalid_request, '"' + printable(name, 64) + "\" " + std::string(complaint) + ".");
}

void check_parameter(std::string_view name, const filter_text& text) {
  if (printable(text) != text)
    refuse_parameter(name, "must be at most 1,024 bytes of printable text");
}

void check_parameter(std::string_view name, const short_text& text) {
  if (text && !is_name(*text))
    refuse_parameter(name, "must be from 1 to 256 bytes of printable text");
}

void check_parameter(std::string_view name, const std::optional<std::vector<std::string>>& texts) {
  if (!texts) return;
  for (const std::string& text : *texts) check_parameter(name, short_text(text));
}

void check_parameter(std::string_view name, page_size size) {
  if (size.items < 1 || size.items > catalog::page_limit)
    refuse_parameter(name, "must be from 1 to 1000");
}

}  // namespace berth::admin
