#include "actors/store_actor.hpp"
#include "messages/authorization.hpp"
#include "persistence/content/record.hpp"

namespace berth {

pending<snapshot> store_actor::commit(const upload_id& id, rule apply) {
  return ask(registry_->changes.get(), change{.id = id, .rule = std::move(apply)});
}

void store_actor::commit_in_background(const upload_id& id, rule apply) {
  tell(registry_->changes.get(), change{.id = id, .rule = std::move(apply)});
}

pending<snapshot> store_actor::load(const upload_id& id) {
  return run(registry_->lookups, [id](const environment& env) {
    snapshot row = env.metadata.find(id);
    if (!row) fail_no_such_upload();
    return row;
  });
}

pending<std::vector<snapshot>> store_actor::find_parts(const std::string& tenant,
                                                       std::vector<upload_id> ids) {
  constexpr std::size_t few = 8;
  const actor_slot<job_worker>& worker = ids.size() <= few ? registry_->lookups : registry_->scans;
  return run_for(tenant, worker, [ids = std::move(ids)](const environment& env) {
    std::vector<snapshot> parts;
    parts.reserve(ids.size());
    for (const upload_id& id : ids) parts.push_back(env.metadata.find(id));
    return parts;
  });
}

error ambiguity(std::string detail) {
  return {.code = errc::ambiguous_completion,
          .message =
              "The upload is approved and may be published, but that is not recorded yet. "
              "The server recovers it by itself. Send no bytes again, and ask later.",
          .detail = std::move(detail)};
}

void expect_same_store(const environment& env) {
  expect_store_id(env.content.store_id(), env.metadata.store_id());
}

}  // namespace berth
