#include "io/http/uploads/draft_versions.hpp"

#include <algorithm>
#include <array>

#include "io/http/fields/structured.hpp"

namespace berth::http {
namespace {

constexpr std::uint64_t first_interop_version = 3;

// clang-format off
constexpr auto draft_versions = std::to_array<draft_version>({
  //                                                                 append ended progress     flag needed   overrun
  // lines                                flag                 lifetime                   typed         stray         GET
  {"Upload-Draft-Interop-Version: 3\r\n", "Upload-Incomplete", "",        201, 404, false, false, false, false, false, false},
  {"Upload-Draft-Interop-Version: 4\r\n", "Upload-Complete",   "",        201, 404, false, false, false, false, false, false},
  {"Upload-Draft-Interop-Version: 5\r\n", "Upload-Complete",   "",        201, 404, true,  false, false, false, false, false},
  {"Upload-Draft-Interop-Version: 6\r\n", "Upload-Complete",   "expires", 201, 404, true,  true,  false, false, false, false},
  {"Upload-Draft-Interop-Version: 7\r\n", "Upload-Complete",   "max-age", 204, 410, true,  true,  true,  true,  true,  false},
  {"Upload-Draft-Interop-Version: 8\r\n", "Upload-Complete",   "max-age", 204, 410, true,  true,  true,  true,  true,  true},
});
// clang-format on

constexpr draft_version unnamed_version = [] {
  draft_version latest = draft_versions.back();
  latest.lines = {};
  return latest;
}();

bool inverts_flag(const draft_version& version) {
  return version.flag == "Upload-Incomplete";
}

}  // namespace

const draft_version* draft_spoken(const field_set& fields) {
  const std::optional<std::string_view> named = fields.find("Upload-Draft-Interop-Version");
  const std::uint64_t number = named ? parse_natural(*named).value_or(0) : 0;
  if (number >= first_interop_version && number - first_interop_version < draft_versions.size())
    return &draft_versions.at(number - first_interop_version);
  if (fields.find("Tus-Resumable")) return nullptr;
  return number > first_interop_version || fields.find(unnamed_version.flag) ? &unnamed_version
                                                                             : nullptr;
}

std::optional<bool> completes_upload(const field_set& fields, const draft_version& version) {
  const std::optional<bool> flag = parse_boolean(fields.find(version.flag).value_or(""));
  if (!flag) return std::nullopt;
  return *flag != inverts_flag(version);
}

void add_flag(response& answer, const draft_version& version, bool is_complete) {
  answer.headers.emplace_back(version.flag, is_complete != inverts_flag(version) ? "?1" : "?0");
}

std::string limit_field(std::uint64_t max_size) {
  return "max-size=" +
         std::to_string(std::min<std::uint64_t>(max_size, largest_structured_integer));
}

}  // namespace berth::http
