#pragma once

#include <span>
#include <string>
#include <string_view>

namespace berth {

/// Throws `invalid_request` unless the text has the form `image/png`, `image/*` or `*/*`.
void require_type_pattern(std::string_view pattern);

/// Whether a browser or a web server may run script from content of this type.
bool can_run_script(std::string_view type);

/// Whether any pattern covers the type, in any letter case. A wildcard never covers a type that can
/// run script. An empty list of patterns allows every type.
bool allows_type(std::span<const std::string> patterns, std::string_view type);

}  // namespace berth
