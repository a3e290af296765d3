#include "io/cli/target.hpp"

#include <curl/curl.h>

#include <memory>

#include "config/values.hpp"
#include "io/access/api_key.hpp"
#include "io/cli/announcement.hpp"

namespace berth::cli {
namespace {

std::string url_part(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  if (curl_url_get(url, part, &text, CURLU_DEFAULT_PORT) != CURLUE_OK) return {};
  const std::unique_ptr<char, void (*)(void*)> owned(text, curl_free);
  return config::lowered(text);
}

/// People give the address that start-up printed, or the one that a tus client takes.
std::string root_of(std::string url, const std::string& base_path) {
  if (url.find("://") == std::string::npos) {
    throw config::invalid("--server: expected a URL such as https://example.com, not \"" + url +
                          '"');
  }
  if (!url.ends_with('/')) url += '/';
  const bool names_files = url.ends_with(base_path) && !url.ends_with('/' + base_path);
  url.resize(url.size() - (names_files ? base_path.size() : 1));
  return url;
}

}  // namespace

std::string origin_of(const std::string& url) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return {};
  return url_part(parsed.get(), CURLUPART_SCHEME) + "://" + url_part(parsed.get(), CURLUPART_HOST) +
         ":" + url_part(parsed.get(), CURLUPART_PORT);
}

server_access locate_server(const target& where) {
  server_access found{.key = std::string(config::trimmed(where.key)), .ca_file = where.ca_file};
  auto base_path = where.local.base_path;
  const auto running = find_running_server(where.local.data_dir);
  if (!where.server.empty()) {
    found.url = root_of(where.server, base_path);
  } else {
    found.url = running ? running->url : local_url(where.local, where.local.listen.port);
  }
  if (running && origin_of(found.url) == origin_of(running->url)) {
    base_path = running->base_path;
    if (found.key.empty()) found.key = read_admin_key(where.local.data_dir).value_or("");
  }
  found.files_url = found.url + base_path;
  return found;
}

}  // namespace berth::cli
