#pragma once

// Both ends of the actor port use this. It is no part of the library's interface.

#include <openssl/types.h>

#include <caf/fwd.hpp>
#include <caf/io/scribe.hpp>
#include <memory>

namespace berth::remote {

using tls_session = std::unique_ptr<SSL, void (*)(SSL*)>;

/// Hands CAF a connected socket, which it then owns. `tls` has finished its handshake, or is null.
/// `slot` is held until the connection is gone.
///
/// CAF's own connections allocate whatever size a peer announces, and buffer without limit for a
/// peer that does not read. This one breaks off instead, and at its end waits for no peer.
caf::io::scribe_ptr make_channel(caf::actor_system& system, int socket, tls_session tls,
                                 std::size_t max_unsent_bytes, std::shared_ptr<void> slot = {});

}  // namespace berth::remote
