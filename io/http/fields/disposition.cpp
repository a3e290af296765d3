#include "io/http/fields/disposition.hpp"

#include <algorithm>
#include <array>

#include "base/encoding.hpp"
#include "io/http/text.hpp"

namespace berth::http {

std::optional<std::string> parse_file_name(std::string_view field) {
  const std::string extended = parameter_of(field, "filename*").value_or("");
  std::string_view rest = extended;
  if (!equals_ignoring_case(take_until(rest, '\''), "UTF-8"))
    return parameter_of(field, "filename");
  take_until(rest, '\'');
  return percent_decode(rest);
}

std::string disposition_field(bool is_inline, std::string_view file_name) {
  std::string field = is_inline ? "inline" : "attachment";
  const std::string name = printable(file_name.substr(file_name.find_last_of("/\\") + 1), 512);
  if (name.empty()) return field;
  std::string plain = name;
  std::ranges::replace_if(
      plain, [](char c) { return c < ' ' || c > '~' || c == '"' || c == '%'; }, '_');
  field.append("; filename=\"").append(plain).append("\"");
  if (plain != name) field.append("; filename*=UTF-8''").append(percent_encode(name));
  return field;
}

std::optional<std::string> parse_media_type(std::string_view field) {
  const std::string_view type = take_until(field, ';');
  const std::size_t slash = type.find('/');
  if (slash == std::string_view::npos || type.size() > 255 || !is_token(type.substr(0, slash)) ||
      !is_token(type.substr(slash + 1)))
    return std::nullopt;
  return lower_case(type);
}

bool is_passive(std::string_view media_type) {
  constexpr auto passive = std::to_array<std::string_view>(
      {"text/plain", "image/png", "image/jpeg", "image/gif",  "image/webp",
       "image/avif", "image/bmp", "audio/mpeg", "audio/mp4",  "audio/aac",
       "audio/flac", "audio/ogg", "audio/wav",  "audio/wave", "audio/x-wav",
       "audio/webm", "video/mp4", "video/ogg",  "video/webm", "video/quicktime"});
  return std::ranges::contains(passive, media_type);
}

}  // namespace berth::http
