#include "actors/publishing.hpp"

#include "base/write_priority.hpp"

namespace berth {

task<> publish_source(store_actor& actor, snapshot row) {
  const write_priority::claim priority(row->length);
  const bool published = co_await actor.run_durably(
      [row](content_batch& batch) { return batch.publish_if_quick(*row); });
  if (published) co_return;
  co_await actor.run_for(row->tenant, actor.actors().bulk, [row](const environment& env) {
    const std::unique_ptr<content_batch> batch = env.content.begin();
    batch->publish(*row);
    batch->commit();
  });
}

void remove_leftovers(store_actor& actor, const snapshot& row) {
  const result<bool> any = catch_failure([&] { return actor.env().content.has_leftovers(*row); });
  if (!any || !any.value()) return;
  tell(actor.actors().removals.get(),
       content_job{.run = [row](content_batch& batch) { batch.remove_leftovers(*row); },
                   .tenant = row->tenant});
}

}  // namespace berth
