#include "io/outbound/hook_format.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <nlohmann/json.hpp>

#include "base/encoding.hpp"
#include "base/time.hpp"
#include "persistence/metadata/accounts.hpp"

namespace berth {
namespace {

using hook_json = nlohmann::json;

constexpr std::size_t longest_stored_value = 256;
constexpr std::size_t most_stored_headers = 24;

constexpr auto harmless_headers = std::to_array<std::string_view>(
    {"Host", "Origin", "User-Agent", "Content-Type", "Content-Length", "Tus-Resumable",
     "Upload-Length", "Upload-Defer-Length", "Upload-Complete", "Upload-Draft-Interop-Version",
     "Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip",
     "X-Request-Id", "Traceparent"});

/// Go's form of a header's name, such as `X-Request-Id`.
std::string canonical_header(std::string name) {
  bool first = true;
  for (char& letter : name) {
    const auto octet = static_cast<unsigned char>(letter);
    letter = static_cast<char>(first ? std::toupper(octet) : std::tolower(octet));
    first = letter == '-';
  }
  return name;
}

/// Serializes JSON as ASCII, with U+FFFD for bytes that are not UTF-8.
std::string hook_text(const hook_json& value) {
  return value.dump(-1, ' ', true, hook_json::error_handler_t::replace);
}

hook_json object_of_pairs(const header_list& pairs) {
  auto object = hook_json::object();
  for (const auto& [name, value] : pairs) object[name] = value;
  return object;
}

hook_json file_info(const upload& row, const header_list& storage) {
  hook_json parts;
  for (const auto& part : row.parts) parts.push_back(part.text());
  // An initializer list would make a temporary array of each pair, and then copy it.
  hook_json info;
  info["ID"] = storage.empty() ? "" : row.id.text();
  info["Size"] = row.length.value_or(0);
  info["SizeIsDeferred"] = !row.length && row.kind != upload_kind::concatenation;
  info["Offset"] = row.offset;
  info["MetaData"] = object_of_pairs(row.metadata.pairs());
  info["IsPartial"] = row.kind == upload_kind::part;
  info["IsFinal"] = row.kind == upload_kind::concatenation;
  info["PartialUploads"] = std::move(parts);
  info["Storage"] = storage.empty() ? hook_json() : object_of_pairs(storage);
  return info;
}

/// Returns the member with this name in any case, or null. Throws if it has another type.
const hook_json& member_of(const hook_json& object, std::string_view name,
                           hook_json::value_t type) {
  static const hook_json absent;
  for (const auto& entry : object.items()) {
    if (!equals_ignoring_case(entry.key(), name) || entry.value().is_null()) continue;
    if (entry.value().type() != type)
      fail(errc::invalid_request, std::string(name) + " has the wrong type");
    return entry.value();
  }
  return absent;
}

bool flag_of(const hook_json& object, std::string_view name) {
  return member_of(object, name, hook_json::value_t::boolean) == true;
}

std::string string_of(const hook_json& object, std::string_view name) {
  const auto& value = member_of(object, name, hook_json::value_t::string);
  return value.is_null() ? "" : value.get<std::string>();
}

std::optional<header_list> pairs_of(const hook_json& object, std::string_view name) {
  const auto& map = member_of(object, name, hook_json::value_t::object);
  if (map.is_null()) return std::nullopt;
  header_list pairs;
  for (const auto& entry : map.items()) {
    if (!entry.value().is_string() && !entry.value().is_null())
      fail(errc::invalid_request, std::string(name) + "." + entry.key() + " is not a string");
    pairs.emplace_back(entry.key(),
                       entry.value().is_null() ? "" : entry.value().get<std::string>());
  }
  return pairs;
}

hook_reply response_in(const hook_json& answer) {
  const auto& response = member_of(answer, "HTTPResponse", hook_json::value_t::object);
  const auto& code = member_of(response, "StatusCode", hook_json::value_t::number_unsigned);
  const std::uint64_t status = code.is_null() ? 0 : code.get<std::uint64_t>();
  if (status > 599) fail(errc::invalid_request, "StatusCode is not an HTTP status");
  return {.status = static_cast<unsigned>(status),
          .body = string_of(response, "Body"),
          .headers = pairs_of(response, "Header").value_or(header_list{})};
}

void read_changes(const hook_json& answer, hook_answer& parsed) {
  const auto& changes = member_of(answer, "ChangeFileInfo", hook_json::value_t::object);
  if (const std::string id = string_of(changes, "ID"); !id.empty()) {
    parsed.id = upload_id::parse(id);
    if (!parsed.id)
      fail(errc::invalid_request, "ID must be 1 to 128 letters, digits or -_.~+, and no dot first");
  }
  parsed.owner = string_of(changes, "Owner");
  if (!parsed.owner.empty() && !is_name(parsed.owner))
    fail(errc::invalid_request, "Owner must be 1 to 256 bytes of printable text");
  if (const auto pairs = pairs_of(changes, "MetaData")) {
    upload_metadata metadata;
    for (const auto& [key, value] : *pairs) metadata.set(key, value);
    parsed.metadata = std::move(metadata);
  }
  parsed.changes_storage = !member_of(changes, "Storage", hook_json::value_t::object).empty();
}

}  // namespace

request_summary shown_to_hooks(const caller& from) {
  request_summary request = from.request ? *from.request : request_summary{};
  if (!from.credential.starts_with(key_prefix)) return request;
  std::erase_if(request.headers,
                [&](const auto& header) { return header.second.contains(from.credential); });
  if (request.uri.contains(from.credential))
    request.uri = request.uri.substr(0, request.uri.find('?'));
  return request;
}

std::string describe_request(const request_summary& request) {
  auto headers = hook_json::object();
  for (const auto& [name, value] : request.headers)
    headers[canonical_header(name)].push_back(value);
  return hook_text({{"Method", request.method},
                    {"URI", request.uri},
                    {"RemoteAddr", request.remote_address},
                    {"Header", headers}});
}

std::string describe_origin(const request_summary& request) {
  request_summary kept{
      .method = request.method,
      .uri = printable(request.uri.substr(0, request.uri.find('?')), longest_stored_value),
      .remote_address = request.remote_address};
  for (const auto& [name, value] : request.headers)
    if (kept.headers.size() < most_stored_headers &&
        std::count(harmless_headers.begin(), harmless_headers.end(), canonical_header(name)) != 0)
      kept.headers.emplace_back(name, printable(value, longest_stored_value));
  return describe_request(kept);
}

std::string format_hook_call(const hook_call& call) {
  const upload& row = call.row;
  auto request = hook_json::parse(call.request, nullptr, false);
  if (!request.is_object()) request = hook_json::parse(describe_request({}));
  hook_json body;
  body["Type"] = call.type;
  body["Event"]["Upload"] = file_info(row, call.storage);
  body["Event"]["HTTPRequest"] = std::move(request);
  hook_json& own = body["Berth"];
  own["EventID"] = call.id;
  own["Time"] = to_rfc3339(call.at);
  own["Tenant"] = row.tenant;
  own["Owner"] = row.owner;
  own["Path"] = row.path;
  own["Grant"] = row.allowed.grant_id;
  own["State"] = name_of(row.state);
  own["SHA256"] = to_hex(row.digest);
  own["Reason"] = row.outcome ? row.outcome->reason : "";
  return hook_text(body);
}

result<hook_answer> parse_hook_answer(std::string_view text) {
  return catch_failure([&] {
    const bool blank = text.find_first_not_of(" \t\r\n") == std::string_view::npos;
    const auto answer = blank ? hook_json() : hook_json::parse(text, nullptr, false);
    if (!answer.is_object() && !answer.is_null())
      fail(errc::invalid_request, "the reply is not a JSON object");
    hook_answer parsed{.response = response_in(answer),
                       .reject_upload = flag_of(answer, "RejectUpload"),
                       .reject_termination = flag_of(answer, "RejectTermination"),
                       .stop_upload = flag_of(answer, "StopUpload")};
    read_changes(answer, parsed);
    return parsed;
  });
}

}  // namespace berth
