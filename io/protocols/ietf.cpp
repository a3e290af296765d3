// The IETF's draft "Resumable Uploads for HTTP", in interop versions 3 to 8.

#include <algorithm>
#include <array>

#include "io/http/fields/structured.hpp"
#include "io/protocols/admission.hpp"
#include "io/protocols/upload_headers.hpp"
#include "io/protocols/write_body.hpp"

namespace berth::protocols {
namespace {

/// All that differs between the interop versions.
struct ietf_version {
  /// Answers repeat this number. It is empty for a client that names no version that berth knows.
  std::string_view number;
  /// The header that says whether the upload is complete. `Upload-Incomplete` says the opposite.
  std::string_view flag;
  /// The key of `Upload-Limit` for the seconds left. Empty if the version has no such field.
  std::string_view lifetime_key;
  /// The status of an append that leaves the upload incomplete.
  unsigned append_status;
  /// The status of a request for an upload that has ended.
  unsigned ended_status;
  /// 104 answers carry the offset.
  bool reports_progress;
  /// An append must have the type `application/partial-upload`.
  bool types_appends;
  /// An append without the flag is refused. In other versions, such an append is the last.
  bool requires_flag;
  /// HEAD and DELETE may carry the fields of an append.
  bool ignores_stray_fields;
  /// Bytes past the length end the upload for good.
  bool overrun_ends_upload;
  bool get_gives_offset;

  bool inverts_flag() const { return flag == "Upload-Incomplete"; }
  const char* flag_value(bool is_complete) const {
    return is_complete != inverts_flag() ? "?1" : "?0";
  }
};

constexpr std::uint64_t first_interop_version = 3;

// clang-format off
constexpr auto ietf_versions = std::to_array<ietf_version>({
  //                                   append ended progress     flag needed   overrun
  //    flag                 lifetime                    typed         stray         GET
  {"3", "Upload-Incomplete", "",        201, 404, false, false, false, false, false, false},
  {"4", "Upload-Complete",   "",        201, 404, false, false, false, false, false, false},
  {"5", "Upload-Complete",   "",        201, 404, true,  false, false, false, false, false},
  {"6", "Upload-Complete",   "expires", 201, 404, true,  true,  false, false, false, false},
  {"7", "Upload-Complete",   "max-age", 204, 410, true,  true,  true,  true,  true,  false},
  {"8", "Upload-Complete",   "max-age", 204, 410, true,  true,  true,  true,  true,  true},
});
// clang-format on

/// A client that names no known version gets the latest, but no 104 answers.
constexpr ietf_version unnamed_version = [] {
  ietf_version latest = ietf_versions.back();
  latest.number = {};
  return latest;
}();

/// What a creation or an append says about its bytes.
struct ietf_transfer {
  const ietf_version& version;
  std::uint64_t offset = 0;
  bool completes = false;
  std::optional<std::uint64_t> length;
  bool takes_interim = false;

  write_terms terms() const {
    return {.how = completes ? ending::last : ending::whole,
            .reports_progress = takes_interim && version.reports_progress};
  }
};

/// Returns null unless the request speaks this protocol.
const ietf_version* find_version(const stream& current) {
  const std::optional<std::string_view> named = current.header("Upload-Draft-Interop-Version");
  const std::uint64_t number = named ? parse_natural(*named).value_or(0) : 0;
  if (number >= first_interop_version && number - first_interop_version < ietf_versions.size())
    return &ietf_versions.at(number - first_interop_version);
  if (current.header("Tus-Resumable")) return nullptr;
  const bool is_ietf = number > first_interop_version || current.header(unnamed_version.flag);
  return is_ietf ? &unnamed_version : nullptr;
}

const ietf_version& version_of(const stream& current) {
  return *find_version(current);
}

ietf_transfer parse_transfer(const stream& current, bool creates) {
  const ietf_version& version = version_of(current);
  const std::optional<bool> flag = parse_boolean(current.header(version.flag).value_or(""));
  if (!flag && (creates || version.requires_flag || current.header(version.flag)))
    fail(errc::invalid_request, "The request needs " + std::string(version.flag) + ": ?0 or ?1.");
  // A malformed number is treated like a missing header.
  const auto offset = parse_natural(current.header("Upload-Offset").value_or(""));
  if (creates ? offset.value_or(0) != 0 : !offset)
    fail(errc::invalid_request,
         creates ? "A new upload has no offset." : "A PATCH needs Upload-Offset.");
  // Proxies such as nginx take a 104 for the final answer.
  const bool is_proxied = current.header("X-Forwarded-For") || current.header("Forwarded") ||
                          current.header("X-Forwarded-Proto") || current.header("Via");
  const bool passes_interim = current.settings().proxy_passes_104 || !is_proxied;
  return {.version = version,
          .offset = offset.value_or(0),
          .completes = !flag || *flag != version.inverts_flag(),
          .length = parse_natural(current.header("Upload-Length").value_or("")),
          .takes_interim = !version.number.empty() && passes_interim};
}

/// If the request completes the upload, sets the upload's length from the body's size. Returns
/// false if the request also has an `Upload-Length`, and that differs.
bool infer_length(const stream& current, ietf_transfer& transfer) {
  const std::optional<std::uint64_t> size = current.head().body_size;
  if (!transfer.completes || !size) return true;
  const std::uint64_t implied = transfer.offset + *size;
  return std::exchange(transfer.length, implied).value_or(implied) == implied;
}

error inconsistent_lengths() {
  return {
      .code = errc::length_mismatch,
      .message = "Upload-Length differs from the end of the request that completes the upload."};
}

/// Returns the answer for an error. Three errors get the problem types that the draft registers.
response ietf_problem(const error& cause, std::uint64_t provided_offset) {
  const std::string registry = "https://iana.org/assignments/http-problem-types#";
  if (cause.code == errc::offset_mismatch && cause.offset)
    return typed_problem(registry + "mismatching-upload-offset", cause,
                         ",\"expected-offset\":" + std::to_string(*cause.offset) +
                             ",\"provided-offset\":" + std::to_string(provided_offset));
  if (cause.code == errc::length_mismatch)
    return typed_problem(registry + "inconsistent-upload-length", cause);
  if (cause.code == errc::already_complete)
    return typed_problem(registry + "completed-upload", cause);
  return problem(cause);
}

std::string limit_field(std::uint64_t max_size) {
  return "max-size=" +
         std::to_string(std::min<std::uint64_t>(max_size, largest_structured_integer));
}

void add_limits(header_list& headers, const stream& current, const upload* row) {
  const ietf_version& version = version_of(current);
  if (version.lifetime_key.empty()) return;
  std::uint64_t max_size = current.settings().max_size;
  if (row != nullptr) max_size = std::min(max_size, row->allowed.max_size.value_or(max_size));
  std::string field = limit_field(max_size);
  if (row != nullptr && can_expire(*row)) {
    const auto left = std::chrono::floor<std::chrono::seconds>(row->expires_at -
                                                               std::chrono::system_clock::now());
    field.append(", ").append(version.lifetime_key).append("=");
    field += std::to_string(std::max<std::int64_t>(left.count(), 0));
  }
  headers.emplace_back("Upload-Limit", std::move(field));
}

void add_ietf_progress(stream& current, const upload& row) {
  current.add_header("Upload-Offset", std::to_string(row.offset));
  const ietf_version& version = version_of(current);
  current.add_header(version.flag, version.flag_value(is_complete(row)));
  add_limits(current.answer.headers, current, &row);
  add_digest(current, row);
}

task<> announce_upload(stream& current, const upload& row) {
  header_list headers{{"Location", upload_url(current)}};
  add_limits(headers, current, &row);
  return current.send_interim(104, std::move(headers));
}

bool overruns(const stream& current, const ietf_transfer& transfer, const upload& row) {
  const std::uint64_t size = current.head().body_size.value_or(current.bytes_received());
  return row.length && transfer.offset <= row.offset && transfer.offset + size > *row.length;
}

task<> refuse_transfer(stream& current, const ietf_transfer& transfer, error cause) {
  snapshot row;
  if (!current.upload.text().empty()) row = co_await resumable_row(current, cause.code);
  if (row && (cause.code == errc::too_large || cause.code == errc::length_mismatch) &&
      overruns(current, transfer, *row)) {
    cause = {.code = errc::length_mismatch, .message = "The bytes run past the upload's length."};
    if (transfer.version.overrun_ends_upload) {
      if (co_await ask_about<cancel_upload>(current)) row = nullptr;
    }
  }
  // A fault of HTTP itself, such as a timeout, has its answer already.
  if (cause.code == errc::gone)
    current.answer = problem(cause, transfer.version.ended_status);
  else if (cause.code != errc::invalid_request || !current.answer.cause)
    current.answer = ietf_problem(cause, transfer.offset);
  if (row) co_return add_ietf_progress(current, *row);
  if (cause.offset) current.add_header("Upload-Offset", std::to_string(*cause.offset));
  current.add_header(transfer.version.flag, transfer.version.flag_value(is_verdict(cause)));
  if (current.answer.status == 413) add_limits(current.answer.headers, current, nullptr);
}

task<result<opened>> ask_ietf_creation(stream& current, const ietf_transfer& transfer) {
  create_upload message = parse_creation(current);
  if (current.header("Upload-Concat"))
    fail(errc::invalid_request,
         "Upload-Concat belongs to tus, and the draft has no concatenation.");
  add_name_and_type(current, message.metadata);
  message.length = transfer.length;
  message.write = parse_first_write(current);
  co_return co_await ask_create(current, std::move(message));
}

/// Gives the outcome of a creation that got no writer: `offset_mismatch` if its body is needed.
result<snapshot> without_writer(const stream& current, const snapshot& row) {
  if (current.body_finished() || is_complete(*row)) return row;
  return error{.code = errc::offset_mismatch,
               .message = "The upload with this Idempotency-Key has begun. Resume it.",
               .offset = row->offset};
}

void refuse_stray_fields(const stream& current) {
  const ietf_version& version = version_of(current);
  if (!version.ignores_stray_fields &&
      (current.header("Upload-Offset") || current.header(version.flag) ||
       (current.route == "offset" && current.header("Upload-Length"))))
    fail(errc::invalid_request, "This request may not state an offset, a length or completeness.");
}

task<> ietf_create(stream& current) {
  ietf_transfer transfer = parse_transfer(current, true);
  result<opened> made = inconsistent_lengths();
  if (infer_length(current, transfer)) made = co_await ask_ietf_creation(current, transfer);
  if (!made) co_return co_await refuse_transfer(current, transfer, made.error());
  if (made->writer && transfer.takes_interim) co_await announce_upload(current, *made->row);
  result<snapshot> written;
  if (made->writer)
    written = co_await write_body(current, made.value(), transfer.terms());
  else
    written = without_writer(current, made->row);
  if (!written) {
    co_await refuse_transfer(current, transfer, written.error());
    current.add_header("Location", upload_url(current));
    if (current.client_left() && !transfer.takes_interim)
      co_await cancel_unreachable(current, made.value());
    co_return;
  }
  answer_with_url(current);
  add_ietf_progress(current, *written.value());
  if (made->reply) apply_hook_reply(*made->reply, current.answer);
}

task<> ietf_append(stream& current) {
  ietf_transfer transfer = parse_transfer(current, false);
  result<opened> lease = inconsistent_lengths();
  if (infer_length(current, transfer))
    lease = co_await ask_acquire(current, [&] {
      if (transfer.version.types_appends) expect_media_type(current, "application/partial-upload");
      acquire_writer message = parse_append(current, transfer.offset);
      message.length = transfer.length;
      return message;
    });
  if (!lease) co_return co_await refuse_transfer(current, transfer, lease.error());
  const result<snapshot> written = co_await write_body(current, lease.value(), transfer.terms());
  if (!written) co_return co_await refuse_transfer(current, transfer, written.error());
  current.answer.status = transfer.version.append_status;
  if (is_complete(*written.value())) answer_with_url(current);
  add_ietf_progress(current, *written.value());
}

task<> ietf_offset(stream& current) {
  refuse_stray_fields(current);
  const snapshot row = (co_await ask_about<query_offset>(current)).value();
  current.answer.status = 204;
  add_ietf_progress(current, *row);
  if (row->length) current.add_header("Upload-Length", std::to_string(*row->length));
  current.add_header("Cache-Control", "no-store");
}

task<> ietf_terminate(stream& current) {
  refuse_stray_fields(current);
  const result<> ended = co_await ask_about<cancel_upload>(current);
  current.answer.status = 204;
  if (ended) co_return;
  if (!ended.is(errc::gone)) throw failure(ended.error());
  current.answer = problem(ended.error(), version_of(current).ended_status);
}

}  // namespace

std::optional<protocol> match_ietf(const stream& current) {
  const ietf_version* version = find_version(current);
  if (version == nullptr) return std::nullopt;
  return protocol{.version_header = {version->number.empty() ? "" : "Upload-Draft-Interop-Version",
                                     version->number},
                  .create = ietf_create,
                  .creates_by_put_or_patch = current.header(version->flag).has_value(),
                  .append = ietf_append,
                  .offset = ietf_offset,
                  .get_gives_offset = version->get_gives_offset,
                  .terminate = ietf_terminate,
                  .ended_status = version->ended_status,
                  .incomplete_header = {version->flag, version->flag_value(false)}};
}

void describe_ietf(stream& current) {
  current.add_header("Upload-Limit", limit_field(current.settings().max_size));
}

}  // namespace berth::protocols
