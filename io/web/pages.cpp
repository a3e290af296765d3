#include "io/web/pages.hpp"

#include "io/admin/api/endpoints.hpp"
#include "io/http/problem.hpp"

namespace berth::web {
namespace {

constexpr std::string_view console_path = "/console/";

/// This policy lets the browser load only the console's own files, and forbids turning a string
/// into markup.
constexpr std::string_view console_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

std::string media_type_of(std::string_view name) {
  if (name.ends_with(".html")) return "text/html; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".svg")) return "image/svg+xml";
  return "application/json";
}

http::response embedded_response(std::string_view name) {
  const std::string_view text = embedded_file(name);
  if (text.empty()) fail(errc::not_found, "The console has no such file.");
  return {.content_type = media_type_of(name),
          .headers = {{"Content-Security-Policy", std::string(console_policy)},
                      {"Cross-Origin-Opener-Policy", "same-origin"},
                      {"Referrer-Policy", "no-referrer"},
                      {"Cache-Control", "no-cache"}},
          .body = std::string(text)};
}

http::response console_page(std::string_view path) {
  // The page's URLs are relative, so it needs its closing slash.
  if (!path.starts_with(console_path))
    return {.status = 308, .headers = {{"Location", "console/"}}};
  path.remove_prefix(console_path.size());
  return embedded_response(path.empty() ? "index.html" : path);
}

}  // namespace

http::route console_route() {
  return http::read_only_route(std::string(console_path),
                               [](const http::request& request, const http::responder& respond) {
                                 respond(console_page(request.path));
                               });
}

http::route openapi_route() {
  return http::read_only_route(
      std::string(admin::api_root) + "openapi.json",
      [](const http::request& /*request*/, const http::responder& respond) {
        respond(embedded_response("openapi.json"));
      });
}

}  // namespace berth::web
