#include "tests/simulation/clients.hpp"

#include <algorithm>

namespace berth::testing {
namespace {

constexpr duration retry_delay{1500};

bool is_final(errc code) {
  return code == errc::gone || code == errc::not_found || code == errc::rejected ||
         code == errc::digest_mismatch || code == errc::content_conflict ||
         code == errc::quota_exceeded || code == errc::length_mismatch ||
         code == errc::invalid_request || code == errc::too_large;
}

}  // namespace

result<snapshot> row_of(const result<opened>& answer) {
  if (answer) return answer->row;
  return answer.error();
}

clients::clients(world& shared) : world_(shared) {
  for (std::size_t i = 0; i < world_.chosen.jobs; ++i) {
    const std::string tenant = world_.random.one_in(4) ? "beta" : "acme";
    scripts_.push_back(world_.random.one_in(5)
                           ? concatenate(tenant)
                           : upload_one(invent_job(tenant, upload_kind::plain)));
  }
  scripts_.push_back(meddle());
}

bool clients::are_done() const {
  return !is_request_hanging() && std::ranges::all_of(scripts_, &script::await_ready);
}

std::string clients::invent_content(std::size_t size, char first_letter) {
  std::string content;
  while (content.size() < size)
    content.append(std::min(world_.chosen.unit_bytes, size - content.size()),
                   static_cast<char>(first_letter + world_.random.below(26)));
  return content;
}

client_job clients::invent_job(const std::string& tenant, upload_kind kind) {
  seeded_random& random = world_.random;
  client_job job{.tenant = tenant,
                 .kind = kind,
                 .content = invent_content(
                     random.one_in(12) ? 0 : random.between(1, 48) * world_.chosen.unit_bytes, 'a'),
                 .speaks_actors = random.one_in(3),
                 .defers_length = random.one_in(5)};
  if (random.one_in(3)) job.digest = sha256(job.content);
  if (world_.strikes(fault::bad_client, 4)) job.digest = sha256("something else");
  if (random.one_in(3)) job.idempotency_key = "key " + std::to_string(++requests_);
  return job;
}

script clients::upload_one(client_job job) {
  co_await pause_for(world_.chosen.storm / 4);
  co_await create(job, world_.random.one_in(2));
  co_await finish(job);
  if (!job.id) co_return;
  co_await fetch(job.tenant, *job.id);
  if (world_.random.one_in(3)) co_await cancel(job.tenant, *job.id);
}

script clients::concatenate(std::string tenant) {
  client_job whole = invent_job(tenant, upload_kind::concatenation);
  std::vector<client_job> parts;
  for (std::uint64_t left = world_.random.between(1, 2); left > 0; --left)
    parts.push_back(invent_job(tenant, upload_kind::part));
  // The concatenation may be asked for before its parts are finished.
  const bool early = world_.random.one_in(3);
  whole.content.clear();
  for (client_job& part : parts) {
    co_await create(part, !early);
    if (!early) co_await finish(part);
    if (!part.id) co_return;
    whole.parts.push_back(*part.id);
    whole.content += part.content;
  }
  if (!whole.digest.empty()) whole.digest = sha256(whole.content);
  co_await create(whole, false);
  for (client_job& part : parts) co_await finish(part);
  // A part that its client has given up leaves the concatenation waiting until it expires.
  for (const upload_id& id : whole.parts)
    if (const modelled_upload& part = world_.reference.at(id);
        !part.was_complete() && !part.is_over())
      co_return;
  co_await finish(whole);
  if (whole.id) co_await fetch(tenant, *whole.id);
}

write_intent clients::invent_intent(const client_job& job, std::uint64_t offset) {
  const std::uint64_t left = job.content.size() - std::min(job.content.size(), offset);
  write_intent intent{.size = world_.random.one_in(2) ? left : world_.random.between(0, left)};
  if (world_.random.one_in(5)) intent.checksums = {checksum_algorithm::sha256};
  if (world_.random.one_in(4)) intent.size.reset();
  return intent;
}

script clients::create(client_job& job, bool with_bytes) {
  for (; !job.is_over; co_await pause_for(retry_delay)) {
    simulated_node* node = world_.any_node();
    if (node == nullptr) continue;
    create_upload request{.from = {job.tenant},
                          .kind = job.kind,
                          .parts = job.parts,
                          .client_digest = job.digest,
                          .idempotency_key = job.idempotency_key};
    // A repeat under an idempotency key has to be the same request.
    request.metadata.set(
        "request", job.idempotency_key.empty() ? std::to_string(++requests_) : job.idempotency_key);
    if (job.parts.empty() && !job.defers_length) request.length = job.content.size();
    if (with_bytes) request.write = invent_intent(job, 0);
    trace_request(with_bytes ? "create with bytes" : "create", *node, {});
    const request_start start = world_.reference.before_request();
    const result<opened> answer = co_await ask(*node, request);
    trace_answer("create", row_of(answer));
    world_.reference.created(request, start, answer);
    learn(job, row_of(answer));
    if (!answer) continue;
    job.id = answer->row->id;
    if (answer->writer)
      co_await send(job, {node, answer.value(), request.write.value_or(write_intent{})});
    co_return;
  }
}

script clients::finish(client_job& job) {
  while (!job.is_over) {
    co_await pause_for(job.offset ? duration{300} : retry_delay);
    if (world_.strikes(fault::bad_client, 24)) co_await pause_for(std::chrono::seconds{40});
    const bool resumes = job.parts.empty() && (job.offset || job.speaks_actors);
    co_await (resumes ? resume(job) : find_offset(job));
  }
}

script clients::find_offset(client_job& job) {
  simulated_node* node = world_.any_node();
  if (node == nullptr || !job.id) co_return;
  const upload_id id = *job.id;
  trace_request("probe", *node, id);
  const request_start start = world_.reference.before_request(id);
  const query_offset request{.from = {job.tenant}, .id = id};
  const result<snapshot> answer = co_await ask(*node, request);
  trace_answer("probe", answer);
  world_.reference.probed(start, answer);
  learn(job, answer);
}

script clients::resume(client_job& job) {
  simulated_node* node = world_.any_node();
  if (node == nullptr || !job.id) co_return;
  acquire_writer request{.from = {job.tenant}, .id = *job.id};
  if (job.speaks_actors) {
    request.take_over = world_.random.one_in(2);
  } else {
    request.offset = job.offset;
    request.intent = invent_intent(job, job.offset.value_or(0));
  }
  if (job.defers_length && world_.random.one_in(3)) request.length = job.content.size();
  trace_request("acquire", *node, request.id);
  const request_start start = world_.reference.before_request(request.id);
  const result<opened> answer = co_await ask(*node, request);
  trace_answer("acquire", row_of(answer));
  world_.reference.acquired(start, request.intent, answer);
  learn(job, row_of(answer));
  if (answer && answer->writer) co_await send(job, {node, answer.value(), request.intent});
}

script clients::send(client_job& job, lease held) {
  seeded_random& random = world_.random;
  const upload& row = *held.granted.row;
  const writer_actor& writer = held.granted.writer;
  world_.last_session.address = writer.address();
  modelled_writer& record = world_.reference.at(row.id).writers.at(row.token);
  const std::string body = job.content.substr(std::min(row.offset, job.content.size()),
                                              held.intent.size.value_or(std::string::npos));
  release_writer release{.token = row.token};
  while (record.sent.size() < body.size() && release.how == ending::whole) {
    const std::string chunk =
        body.substr(record.sent.size(), random.between(1, 24 * world_.chosen.unit_bytes));
    record.sent += chunk;
    world_.log.trace("client: append '{:.24}' to {} token {}", chunk, row.id.text(),
                     berth::number_of(row.token));
    const auto appended = ask(*held.node, writer, append_bytes{row.token, bytes::of(chunk)});
    if (job.speaks_actors) {
      if (!co_await appended) break;
    }
    if (job.speaks_actors && random.one_in(3)) {
      const request_start start = world_.reference.before_request(row.id);
      const result<snapshot> renewed = co_await ask(*held.node, writer, renew_lease{row.token});
      trace_answer("renew", renewed);
      world_.reference.renewed(start, row.token, renewed);
    }
    if (random.one_in(2)) co_await pause_for(duration{random.one_in(4) ? 1200 : 20});
    if (world_.strikes(fault::bad_client, 10))
      co_await pause_for(world_.chosen.limits.times.lease * 3);
    if (world_.strikes(fault::bad_client, 6))
      release.how = random.one_in(3) ? ending::discard : ending::cut;
  }
  if (record.sent.size() < body.size() && release.how == ending::whole) release.how = ending::cut;
  if (release.how == ending::whole) {
    if (job.defers_length && row.offset + body.size() == job.content.size())
      release.how = ending::last;
    record.vouched = !world_.strikes(fault::bad_client, 4);
    if (record.has_checksum) release.checksums = {{.value = sha256(record.vouched ? body : "?")}};
  }

  world_.log.trace("client: release {} token {} ending {}", row.id.text(),
                   berth::number_of(row.token), static_cast<int>(release.how));
  const request_start start = world_.reference.before_request(row.id);
  const result<snapshot> answer = co_await ask(*held.node, writer, release);
  trace_answer("release", answer);
  world_.reference.released(start, release, answer);
  learn(job, answer);

  if (!world_.strikes(fault::bad_client, 3)) co_return;
  const result<> late = co_await ask(*held.node, writer, append_bytes{row.token, bytes::of("!")});
  world_.log.expect(!late, "C3: bytes were taken after the release", row.id);
}

void clients::learn(client_job& job, const result<snapshot>& answer) {
  job.offset.reset();
  if (answer) job.offset = answer.value()->offset;
  const bool is_blamed = answer.is(errc::length_mismatch) || answer.is(errc::too_large) ||
                         answer.is(errc::invalid_request) || answer.is(errc::duplicate);
  world_.log.expect(!is_blamed || world_.chosen.has(fault::rival),
                    "C12: a sound request is refused");
  job.is_over = answer ? is_complete(*answer.value()) : is_final(answer.error().code);
}

void clients::trace_request(std::string_view what, const simulated_node& node,
                            const upload_id& id) {
  world_.log.trace("client: {} {} on node {}", what, id.text(), number_of(node));
}

void clients::trace_answer(std::string_view what, const result<snapshot>& answer) {
  if (!answer)
    return world_.log.trace("client: {} fails with {}: {}", what, name_of(answer.error().code),
                            describe(answer.error()));
  const upload& row = *answer.value();
  world_.log.trace("client: {} gives {} {} token {} offset {}", what, row.id.text(),
                   name_of(row.state), berth::number_of(row.token), row.offset);
}

}  // namespace berth::testing
