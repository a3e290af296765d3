#pragma once

// Converts between the messages that clients send and those that the server's actors use.

#include "berth/protocol.hpp"
#include "messages/authorization.hpp"
#include "messages/requests.hpp"

namespace berth::remote {

/// Converts an error, without its `detail`, which is only for the server's log.
caf::error to_wire(const error& cause);
status to_wire(const upload& row);

// Each of these throws `failure` for a value that is not valid.
std::string digest_from_wire(const std::string& hex);
create_upload from_wire(const create& request);
create_upload from_wire(const create_for& request);

}  // namespace berth::remote
