#pragma once

#include <caf/fwd.hpp>
#include <caf/io/scribe.hpp>

#include "berth/client.hpp"

namespace berth::client {

/// Connects and, unless the settings ask for plain loopback, shakes hands. No step takes longer
/// than `connect_timeout`. CAF's own TLS client waits for a silent peer for ever, and so does the
/// end of its actor system.
caf::io::scribe_ptr dial(caf::actor_system& system, const options& settings,
                         const std::string& host, std::uint16_t port);

[[noreturn]] void refuse_options(const std::string& message);
[[noreturn]] void fail_handshake(const options& settings);

}  // namespace berth::client
