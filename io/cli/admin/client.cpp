#include "io/cli/admin/client.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "config/values.hpp"
#include "io/cli/admin/direct_api.hpp"
#include "io/server/announcement.hpp"

namespace berth::cli {
namespace {

http_response send_over_http(http_client& client, const http::request& request, std::string url) {
  for (const auto& [name, value] : request.query) {
    url += url.find('?') == std::string::npos ? '?' : '&';
    url.append(name).append("=").append(percent_encode(value));
  }
  return client.send({.method = request.method,
                      .url = std::move(url),
                      .headers = {"Content-Type: application/json"},
                      .body = request.body});
}

}  // namespace

admin_client::admin_client(const target& where, provisioning may_create) : where_(where) {
  if (!where.server.empty() ||
      (where.local.database.empty() && server::find_running_server(where.local.data_dir)))
    remote_.emplace(locate_server(where));
  else
    direct_ = std::make_unique<direct_api>(where, may_create == provisioning::yes);
}

admin_client::~admin_client() = default;

nlohmann::json admin_client::exchange(const http::request& request,
                                      const std::string& escaped_path) {
  http_response response;
  if (remote_) response = send_over_http(*remote_, request, escaped_path);
  // Whoever can open the database needs no key, which is the way back from a lost or revoked one.
  if (remote_ && response.status == 401 && where_.server.empty() && where_.key.empty()) {
    remote_.reset();
    direct_ = std::make_unique<direct_api>(where_, false);
  }
  if (direct_) response = {.status = 200, .body = direct_->answer(request)};
  if (!response.ok()) throw failure(response.problem());
  if (response.body.empty()) return {};
  auto document = nlohmann::json::parse(response.body, nullptr, false);
  if (!document.is_object()) fail(errc::internal, "the answer is not from berth's API");
  return document;
}

nlohmann::json admin_client::send(const std::string& method, const std::string& collection,
                                  const std::string& name, const nlohmann::json& body,
                                  const std::string& action) {
  const auto path = [&](const std::string& subject) {
    return std::string(admin::root) + collection + (subject.empty() ? "" : '/' + subject) +
           (action.empty() ? "" : '/' + action);
  };
  return exchange({.method = method, .path = path(name), .body = body.is_null() ? "" : body.dump()},
                  path(percent_encode(name)));
}

bool admin_client::list(const std::string& collection, const std::string& items,
                        http::header_list query, std::uint64_t limit,
                        const std::function<void(const nlohmann::json&)>& take) {
  http::request request{
      .method = "GET", .path = std::string(admin::root) + collection, .query = std::move(query)};
  for (std::string cursor; limit > 0; request.query.resize(request.query.size() - 2)) {
    const auto size = std::min<std::uint64_t>(limit, catalog::page_limit);
    request.query.emplace_back("limit", std::to_string(size));
    request.query.emplace_back("cursor", cursor);
    const nlohmann::json page = exchange(request, request.path);
    take(page.at(items));
    if (page.at("next_cursor").is_null()) return false;
    cursor = page.at("next_cursor");
    limit -= std::min<std::uint64_t>(limit, page.at(items).size());
  }
  return true;
}

std::string upload_id_in(std::string_view given) {
  std::string_view text = trim(given);
  if (text.find("://") != std::string_view::npos) {
    text = text.substr(0, text.find('?'));
    text.remove_prefix(text.rfind('/') + 1);
  }
  if (!upload_id::parse(text))
    throw config::invalid('"' + printable(text, 140) + "\" is not an upload's id or URL");
  return std::string(text);
}

}  // namespace berth::cli
