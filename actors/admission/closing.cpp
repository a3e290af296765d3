#include "actors/admission/closing.hpp"

#include <system_error>

#include "actors/runtime/call.hpp"
#include "base/event_loop.hpp"

namespace berth {
namespace {

using shared_reader = std::shared_ptr<content_reader>;

/// On an event loop, the last copy of the result passes `run` the work that drops `reader`.
shared_reader dropped_through(shared_reader reader, auto run) {
  content_reader* const same = reader.get();
  return {same, [reader = std::move(reader), run = std::move(run)](content_reader*) mutable {
            std::function<void()> drop = [last = std::move(reader)]() mutable { last.reset(); };
            if (on_event_loop) run(std::move(drop));
          }};
}

}  // namespace

download closed_by(job_worker worker, executor& blocking, download opened) {
  // A worker that is overloaded or has crashed drops its job on an event loop.
  opened.content = dropped_through(std::move(opened.content), [&blocking](auto drop) {
    try {
      blocking.post(std::move(drop));
    } catch (const std::system_error&) {
      return;  // No thread could be started, so this one has closed the content.
    }
  });
  opened.content = dropped_through(
      std::move(opened.content), [worker = std::move(worker), row = opened.row](auto drop) {
        tell(worker, job{.run = std::move(drop), .tenant = row->tenant});
      });
  return opened;
}

}  // namespace berth
