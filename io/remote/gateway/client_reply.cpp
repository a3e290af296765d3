#include "io/remote/gateway/client_reply.hpp"

namespace berth::remote {

void client_reply::refuse(const error& cause) {
  record(&cause);
  promise_.deliver(to_wire(cause));
}

void client_reply::deliver_status(const result<snapshot>& row) {
  if (row)
    deliver(to_wire(*row.value()));
  else
    refuse(row.error());
}

void client_reply::record(const error* cause) const {
  (*observe_)({.request = request_,
               .upload_id = upload_id::parse(id_) ? id_ : std::string_view(),
               .bytes_received = bytes_received_,
               .bytes_sent = bytes_sent_,
               .elapsed = std::chrono::ceil<std::chrono::microseconds>(
                   std::chrono::steady_clock::now() - started_),
               .cause = cause});
}

}  // namespace berth::remote
