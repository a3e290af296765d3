#include "actors/spawn.hpp"

#include <algorithm>

#include "actors/store_actor.hpp"

namespace berth {
namespace {

/// The check that every upload gets. It does not trust the session, and checks again that the row
/// describes one closed source with the length and the digest that the client announced.
void check_record(const upload& row) {
  if (row.state != upload_state::verifying || row.writing || !row.approved_source)
    fail(errc::internal, "The upload has no closed source to verify.");
  if (row.length != row.approved_source->length || row.length != row.offset)
    fail(errc::rejected, "The content does not have the declared length.");
  if (row.offset > row.allowed.max_size.value_or(row.offset))
    fail(errc::rejected, "The content is larger than its grant allows.");
  if (row.digest.size() != SHA256_DIGEST_LENGTH)
    fail(errc::rejected, "The server has no digest of the content.");
  if (!row.client_digest.empty() && row.client_digest != row.digest)
    fail(errc::rejected, "The content does not match the client's digest.");
}

void run_checks(const environment& env, const upload& row) {
  for (const std::shared_ptr<check>& each : env.checks)
    if (each->applies_to(row)) each->examine(row, *env.content.read_source(row));
}

class verifier final : public store_actor {
 public:
  using store_actor::store_actor;

  verifier_actor::behavior_type behavior() {
    return {[this](verification& m) { return answer_with(verify(std::move(m.row))); }};
  }

 private:
  task<> verify(snapshot row) {
    check_record(*row);
    if (has_checks(env(), *row))
      co_await run_for(row->tenant, actors().checks,
                       [row](const environment& env) { run_checks(env, *row); });
  }
};

}  // namespace

bool has_checks(const environment& env, const upload& row) {
  return std::ranges::any_of(env.checks, [&](const auto& each) { return each->applies_to(row); });
}

verifier_actor spawn_verifier(caf::actor_system& system, std::shared_ptr<actor_registry> others) {
  return spawn_actor<verifier_actor, verifier>(system, std::move(others));
}

}  // namespace berth
