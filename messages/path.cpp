#include "messages/path.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/encoding.hpp"

namespace berth {
namespace {

std::string composed(const std::string& text) {
  if (std::ranges::all_of(text, [](unsigned char octet) { return octet < 0x80; })) return text;
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> made(
      utf8proc_NFC(reinterpret_cast<const utf8proc_uint8_t*>(text.c_str())), std::free);
  return made ? reinterpret_cast<const char*>(made.get()) : text;
}

}  // namespace

std::string normal_path(std::string_view text) {
  const std::string clean = composed(printable(text, text.size()));
  std::string path;
  for (std::string_view rest = clean; !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find_first_of("/\\"));
    rest.remove_prefix(std::min(rest.size(), part.size() + 1));
    if (!part.empty() && part != "." && part != "..")
      path.append(path.empty() ? "" : "/").append(part);
  }
  return path;
}

std::string stated_path(const upload_metadata& metadata) {
  const std::string relative = metadata.get("relativePath").value_or("");
  // For a file that is in no folder, Uppy sends the text "null" or "undefined".
  if (relative != "null" && relative != "undefined")
    if (std::string path = normal_path(relative); !path.empty()) return path;
  return normal_path(file_name_in(metadata).value_or(""));
}

std::optional<std::string> file_name_in(const upload_metadata& metadata) {
  std::optional<std::string> name = metadata.get("filename");
  return name ? name : metadata.get("name");
}

}  // namespace berth
