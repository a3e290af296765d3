#include <algorithm>
#include <utility>

#include "tests/simulation/model.hpp"

namespace berth::testing {

request_start model::before_request(const upload_id& id) const {
  request_start start{.peaks = peaks_.size()};
  if (const auto found = uploads_.find(id); found != uploads_.end()) {
    start.row = found->second.row;
    if (!found->second.writers.empty()) start.granted = found->second.writers.rbegin()->first;
  }
  return start;
}

void model::created(const create_upload& request, const request_start& start,
                    const result<opened>& answer) {
  if (answer) {
    const upload& row = *answer->row;
    if (!uploads_.contains(row.id)) return log_.expect(false, "C10: a creation is not committed");
    at(row.id).announced = true;
    check_offset({.row = answer->row}, row);
    if (request.write) grant(answer.value(), *request.write);
    return;
  }
  // A concatenation that is admitted may still run into the quota once its length is known.
  if (request.kind == upload_kind::concatenation) return;
  if (answer.is(errc::quota_exceeded)) check_quota_refusal(request, start);
  if (!answer.is(errc::unauthenticated) && !answer.is(errc::forbidden) &&
      !answer.is(errc::quota_exceeded))
    return;
  // An earlier request under the same key may have made the row.
  if (!request.idempotency_key.empty()) return;
  denied_.insert(request.metadata.encoded());
  for (const auto& [id, known] : uploads_)
    log_.expect(known.row->metadata != request.metadata, "C1: a denial left a row", id);
}

void model::check_quota_refusal(const create_upload& request, const request_start& start) {
  const std::string& tenant = request.from.credential;
  const quota& limit = plan_.tenant_quota;
  const auto wanted = request.length ? request.length : request.write.value_or(write_intent{}).size;
  const auto leaves_no_room = [&](const usage& used) {
    return std::cmp_greater(used.bytes + wanted.value_or(1), limit.bytes.value_or(unlimited)) ||
           std::cmp_greater(used.open_uploads + 1, limit.open_uploads.value_or(unlimited));
  };
  // Each peak is at least the usage before its commit, so together they cover the whole request.
  const bool was_full =
      leaves_no_room(usage_by(tenant)) ||
      std::ranges::any_of(std::span(peaks_).subspan(start.peaks), [&](const tenant_usage& peak) {
        return peak.tenant == tenant && leaves_no_room(peak.used);
      });
  log_.expect(was_full, "quota: a creation was refused though there was room");
}

void model::acquired(const request_start& start, const write_intent& intent,
                     const result<opened>& answer) {
  if (!answer) return check_error(start, answer.error());
  const upload& row = *answer->row;
  check_offset(start, row);
  // A single node lends the creation's token unchecked. The claim then refuses its commits.
  log_.expect(!answer->writer || !has_ended(*start.row) || row.token == fencing_token{1},
              "C9: a writer came after a claim", row.id);
  grant(answer.value(), intent);
}

void model::grant(const opened& answer, const write_intent& intent) {
  if (!answer.writer) return;
  const upload& row = *answer.row;
  modelled_upload& known = at(row.id);
  log_.expect(row.token <= known.row->token, "C3: a token was given before its commit", row.id);
  const modelled_writer writer{.start = row.offset, .has_checksum = !intent.checksums.empty()};
  log_.expect(known.writers.emplace(row.token, writer).second, "C3: a token was given twice",
              row.id);
}

void model::check_offset(const request_start& start, const upload& told) {
  const modelled_upload& known = at(told.id);
  const auto expect = [&](bool holds, const char* rule) { log_.expect(holds, rule, told.id); };
  expect(told.offset <= known.row->offset, "C10: an offset was told before its commit");
  expect(told.offset >= start.row->offset, "C10: a client was told an old offset");
  expect(!is_complete(told) || known.was_complete(), "C7: success was told before its commit");
}

void model::probed(const request_start& start, const result<snapshot>& answer) {
  check_answer(start, answer);
  fencing_token& fenced = at(start.row->id).fenced;
  if (answer) fenced = std::max(fenced, start.granted);
}

void model::check_answer(const request_start& start, const result<snapshot>& answer) {
  if (!answer) return check_error(start, answer.error());
  const upload& row = *answer.value();
  check_offset(start, row);
  // Stock clients take this for success.
  log_.expect(
      row.length != row.offset || is_complete(row) || row.kind == upload_kind::concatenation,
      "C7: the full offset was told before the verdict", row.id);
}

void model::renewed(const request_start& start, fencing_token token,
                    const result<snapshot>& answer) {
  if (!answer) return check_error(start, answer.error());
  check_offset(start, *answer.value());
  log_.expect(token >= start.row->token, "C3: a stale token was renewed", start.row->id);
}

void model::released(const request_start& start, const release_writer& request,
                     const result<snapshot>& answer) {
  const fencing_token token = request.token;
  check_answer(start, answer);
  const modelled_upload& known = at(start.row->id);
  const modelled_writer& writer = known.writers.at(token);
  if (answer && (request.how == ending::whole || request.how == ending::last))
    log_.expect(std::string_view(known.content).substr(writer.start).starts_with(writer.sent),
                "C10: a request succeeded, and its bytes are not in the upload", start.row->id);
  const bool invites_retry =
      answer.is(errc::unavailable) || answer.is(errc::outcome_unknown) || answer.is(errc::no_space);
  log_.expect(!invites_retry || known.published_under != token || plan_.has(fault::actor_crash),
              "C8: a failure after the publish looks retryable", start.row->id);
}

void model::check_error(const request_start& start, const error& cause) {
  const modelled_upload& known = at(start.row->id);
  const auto expect = [&](bool holds, const char* rule) {
    log_.expect(holds, rule, start.row->id);
  };
  switch (cause.code) {
    case errc::gone:
    case errc::not_found:
    case errc::rejected:
    case errc::digest_mismatch:
      return expect(known.is_over(), "C10: a live upload was given up for gone");
    case errc::content_conflict:
      return expect(known.is_over() || is_damaged(known), "C4: a sound upload met a conflict");
    case errc::ambiguous_completion:
      return expect(known.was(upload_state::publishing), "C8: ambiguous before any approval");
    case errc::internal:
    case errc::wrong_store:
      return expect(false, "an error of the server's own");
    default:
      return;
  }
}

void model::downloaded(const request_start& start, const result<std::string>& answer) {
  const modelled_upload& known = at(start.row->id);
  const auto expect = [&](bool holds, const char* rule) {
    log_.expect(holds, rule, start.row->id);
  };
  if (!answer) {
    expect(!answer.is(errc::not_ready) || start.row->state != upload_state::ready,
           "C7: READY content was refused");
    return check_error(start, answer.error());
  }
  expect(known.was(upload_state::ready), "C7: content was served before READY");
  expect(!has_ended(*start.row), "C7: content was served after its deletion");
  expect(answer.value() == known.content, "C11: other bytes were served than were sent");
}

void model::cancelled(const request_start& start, const result<>& answer) {
  if (!answer) return check_error(start, answer.error());
  log_.expect(has_ended(*at(start.row->id).row), "C9: a cancel was told before its commit",
              start.row->id);
}

}  // namespace berth::testing
