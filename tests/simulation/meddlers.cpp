#include "tests/simulation/clients.hpp"

namespace berth::testing {

script clients::meddle() {
  while (!world_.calm) {
    co_await pause_for(duration{600});
    const modelled_upload* known = world_.any_upload();
    if (known == nullptr || !known->announced) continue;
    const snapshot row = known->row;
    if (world_.strikes(fault::cancel, 6)) scripts_.push_back(cancel(row->tenant, row->id));
    if (row->purged) continue;
    if (world_.strikes(fault::rival, 2)) scripts_.push_back(compete(row->tenant, row->id));
    if (world_.strikes(fault::snooping, 2)) scripts_.push_back(snoop(row->tenant, row->id));
  }
}

script clients::fetch(std::string tenant, upload_id id) {
  simulated_node* node = world_.any_node();
  if (node == nullptr) co_return;
  trace_request("download", *node, id);
  const request_start start = world_.reference.before_request(id);
  const open_download request{.from = {tenant + ":read"}, .id = id};
  const result<download> answer = co_await ask(*node, request);
  // The front end reads on its own thread, where a stalled read would stall this client too.
  world_.is_client_reading = true;
  const result<std::string> content = catch_failure([&] {
    std::string all(answer->row->offset + 1, '\0');
    all.resize(answer->content->read(0, all));
    return all;
  });
  world_.is_client_reading = false;
  world_.log.trace("client: download gives {:.60}",
                   content ? content.value() : name_of(content.error().code));
  world_.reference.downloaded(start, content);
}

script clients::cancel(std::string tenant, upload_id id) {
  simulated_node* node = world_.any_node();
  if (node == nullptr) co_return;
  trace_request("cancel", *node, id);
  world_.reference.at(id).cancel_asked = true;
  const request_start start = world_.reference.before_request(id);
  const cancel_upload request{.from = {tenant}, .id = id};
  const result<> answer = co_await ask(*node, request);
  world_.log.trace("client: cancel gives {}", answer ? "done" : name_of(answer.error().code));
  world_.reference.cancelled(start, answer);
}

script clients::compete(std::string tenant, upload_id id) {
  const snapshot row = world_.reference.at(id).row;
  client_job job{.tenant = tenant,
                 .content = invent_content(row->length.value_or(row->offset + 4), 'A'),
                 .speaks_actors = world_.random.one_in(2),
                 .id = id};
  if (!job.speaks_actors) co_await find_offset(job);
  if (job.offset || job.speaks_actors) co_await resume(job);
}

script clients::snoop(std::string tenant, upload_id id) {
  simulated_node* node = world_.any_node();
  if (node == nullptr) co_return;
  client_job onlooker{.tenant = tenant, .id = id};
  switch (world_.random.below(5)) {
    case 0:
      co_await fetch(tenant, id);
      break;
    case 1:
      co_await find_offset(onlooker);
      break;
    case 2: {
      const acquire_writer request{.from = {"stranger"}, .id = id};
      const result<opened> answer = co_await ask(*node, request);
      world_.log.expect(!answer, "C1: a stranger got a writer", id);
      break;
    }
    case 3: {
      const cancel_upload request{.from = {"stranger"}, .id = id};
      const result<> answer = co_await ask(*node, request);
      world_.log.expect(!answer, "C1: a stranger cancelled", id);
      break;
    }
    default: {
      create_upload request{.from = {world_.random.one_in(2) ? "" : tenant + ":read"},
                            .length = 200 * world_.chosen.unit_bytes};
      request.metadata.set("request", std::to_string(++requests_));
      const result<opened> answer = co_await ask(*node, request);
      world_.log.expect(!answer && !answer.is(errc::quota_exceeded) && !answer.is(errc::no_space),
                        "C1: authorization did not come first");
      world_.reference.created(request, world_.reference.before_request(), answer);
    }
  }
}

}  // namespace berth::testing
