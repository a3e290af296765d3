#pragma once

// Between the wire's vocabulary and the actors'.

#include "berth/protocol.hpp"
#include "messages/requests.hpp"

namespace berth::remote {

/// Leaves out the detail.
caf::error to_wire(const error& cause);
status to_wire(const upload& row);

// Each throws `failure` for what no valid request holds.
upload_id id_from_wire(const std::string& text);
std::string digest_from_wire(const std::string& hex);
create_upload from_wire(const create& request);
create_upload from_wire(const create_for& request);

}  // namespace berth::remote
