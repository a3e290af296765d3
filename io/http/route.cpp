#include "io/http/route.hpp"

#include "io/http/problem.hpp"
#include "io/http/text.hpp"

namespace berth::http {

std::optional<std::string_view> find_header(const header_list& headers, std::string_view name) {
  for (const auto& [key, value] : headers)
    if (key.size() == name.size() && equals_ignoring_case(key, name)) return value;
  return std::nullopt;
}

std::optional<std::string_view> request::parameter(std::string_view name) const {
  for (const auto& [key, value] : query)
    if (key == name) return value;
  return std::nullopt;
}

route read_only_route(std::string path,
                      std::function<void(const request&, const responder&)> handle) {
  return {.path = std::move(path),
          .handle = [handle = std::move(handle)](const request& request, const responder& respond) {
            if (request.method == "GET") return handle(request, respond);
            auto answer = problem(fault::method_not_allowed, "This path takes GET.");
            answer.headers.emplace_back("Allow", "GET, HEAD");
            respond(std::move(answer));
          }};
}

}  // namespace berth::http
