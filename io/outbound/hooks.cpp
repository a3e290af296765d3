#include "io/outbound/hooks.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/encoding.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "io/outbound/checks.hpp"
#include "io/outbound/hook_format.hpp"

namespace berth {
namespace {

constexpr std::size_t longest_hook_reply = std::size_t{64} << 10;

struct hook_type {
  std::string_view name;
  /// Empty for a hook that blocks.
  std::optional<event_kind> event;
};

constexpr auto hook_types = std::to_array<hook_type>({
    {"pre-create", std::nullopt},
    {"pre-finish", std::nullopt},
    {"pre-terminate", std::nullopt},
    {"post-create", event_kind::created},
    {"post-receive", event_kind::received},
    {"post-finish", event_kind::finished},
    {"post-terminate", event_kind::terminated},
    {"post-reject", event_kind::rejected},
    {"post-expire", event_kind::expired},
    {"post-lose", event_kind::lost},
});

std::string_view hook_type_of(event_kind kind) {
  const auto* found = std::ranges::find(hook_types, std::optional(kind), &hook_type::event);
  return found == hook_types.end() ? "" : found->name;
}

[[noreturn]] void refuse_for_hook(std::string message, hook_reply reply) {
  throw failure({.code = errc::refused,
                 .message = std::move(message),
                 .reply = std::make_shared<const hook_reply>(std::move(reply))});
}

/// Returns `storage` with the staged file's path as its `Path`, since the published file does not
/// exist before the verdict.
header_list with_staged_path(const content_reader& content, header_list storage) {
  const auto descriptor = content.descriptor();
  std::error_code unknown;
  for (auto& [name, value] : storage)
    if (descriptor && name == "Path")
      value =
          std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(*descriptor), unknown);
  return storage;
}

}  // namespace

hook_selection::hook_selection(const std::vector<std::string>& types) {
  std::string choices;
  for (const auto& type : hook_types) choices.append(choices.empty() ? "" : ", ").append(type.name);
  for (const auto& name : types) {
    types_.push_back(lower_case(name));
    if (std::ranges::count(hook_types, types_.back(), &hook_type::name) == 0)
      fail(errc::invalid_request,
           "There is no hook \"" + printable(name, 64) + "\". The hooks are " + choices + ".");
  }
}

bool hook_selection::has(std::string_view type) const {
  return std::find(types_.begin(), types_.end(), type) != types_.end();
}

std::vector<event_kind> hook_selection::events() const {
  std::vector<event_kind> wanted;
  for (const auto& type : hook_types)
    if (type.event && has(type.name)) wanted.push_back(*type.event);
  return wanted;
}

http_hooks::http_hooks(hook_options options, const content_store& content)
    : options_(std::move(options)),
      content_(content),
      signer_(options_.secret),
      receiver_("The hook receiver", options_.url, options_.timeout, longest_hook_reply) {}

std::shared_ptr<const hook_reply> http_hooks::before_create(const caller& from, upload& proposal) {
  const request_summary request = shown_to_hooks(from);
  proposal.origin = describe_origin(request);
  if (!options_.enabled.has("pre-create")) return nullptr;
  auto answer = ask({.type = "pre-create", .row = proposal, .request = describe_request(request)},
                    forwarded(request));
  if (answer.reject_upload)
    refuse_for_hook("The application refused the upload.", std::move(answer.response));
  if (answer.changes_storage)
    spdlog::warn("A pre-create hook set ChangeFileInfo.Storage, which berth does not follow.");
  if (answer.id) proposal.id = *answer.id;
  if (!answer.owner.empty()) proposal.owner = answer.owner;
  if (answer.metadata) proposal.metadata = *answer.metadata;
  return std::make_shared<const hook_reply>(std::move(answer.response));
}

bool http_hooks::guards_termination() const {
  return options_.enabled.has("pre-terminate");
}

void http_hooks::before_terminate(const caller& from, const upload& row) {
  const request_summary request = shown_to_hooks(from);
  auto answer = ask({.type = "pre-terminate",
                     .row = row,
                     .storage = content_.address_of(row),
                     .request = describe_request(request)},
                    forwarded(request));
  if (answer.reject_termination)
    refuse_for_hook("The application refused to end the upload.", std::move(answer.response));
}

bool http_hooks::applies_to(const upload& /*row*/) const {
  return options_.enabled.has("pre-finish");
}

void http_hooks::examine(const upload& row, content_reader& content) {
  const auto answer = ask({.type = "pre-finish",
                           .row = row,
                           .storage = with_staged_path(content, content_.address_of(row)),
                           .request = row.origin},
                          {});
  const unsigned status = answer.response.status;
  if (answer.reject_upload || status / 100 == 4) reject_with(answer.response.body);
  if (status >= 500) receiver_.unanswered("pre-finish: StatusCode " + std::to_string(status));
}

receipt http_hooks::deliver(const outbox_event& event) {
  const std::string_view type = hook_type_of(event.kind);
  const auto reply = send({.type = type,
                           .id = event.id,
                           .at = event.at,
                           .row = *event.row,
                           .storage = content_.address_of(*event.row),
                           .request = event.row->origin},
                          {});
  if (event.kind != event_kind::received) return receipt::noted;
  const auto answer = parse_hook_answer(reply.body);
  return answer && answer->stop_upload ? receipt::stop_upload : receipt::noted;
}

header_list http_hooks::forwarded(const request_summary& request) const {
  header_list headers;
  for (const auto& wanted : options_.forward_headers)
    for (const auto& [name, value] : request.headers)
      if (equals_ignoring_case(name, wanted)) headers.emplace_back(wanted, value);
  return headers;
}

curl::response http_hooks::send(const hook_call& call, const header_list& extra) {
  const std::string body = format_hook_call(call);
  header_list headers = signer_.headers(call.id, system_time(), body);
  headers.emplace_back("Content-Type", "application/json");
  headers.insert(headers.end(), extra.begin(), extra.end());
  auto reply = receiver_.post(headers, body);
  if (!reply.ok())
    receiver_.unanswered(std::string(call.type) + ": status " + std::to_string(reply.status));
  return reply;
}

hook_answer http_hooks::ask(hook_call call, const header_list& extra) {
  call.id = to_hex(random_secret(16));
  call.at = system_time();
  const auto reply = send(call, extra);
  const std::string subject = std::string(call.type) + ": ";
  if (reply.fault == curl::fault::too_long)
    receiver_.unanswered(subject + "the reply is longer than 64 KiB");
  auto answer = parse_hook_answer(reply.body);
  if (!answer) receiver_.unanswered(subject + answer.error().message);
  return std::move(answer).value();
}

}  // namespace berth
