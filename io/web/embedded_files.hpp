#pragma once

#include <string_view>

namespace berth::web {

/// The text of a file in `console/`, or of `openapi.json`. Empty for any other name.
std::string_view embedded_file(std::string_view name);

}  // namespace berth::web
