#pragma once

#include <openssl/types.h>

#include <caf/fwd.hpp>
#include <caf/io/scribe.hpp>
#include <memory>

namespace berth::remote {

using tls_session = std::unique_ptr<SSL, void (*)(SSL*)>;

/// Hands CAF an accepted socket, which it then owns. `tls` has finished its handshake, or is null.
/// `slot` is held until the connection is gone.
///
/// CAF's own connections allocate whatever size a peer announces, and buffer without limit for a
/// peer that does not read. This one breaks off instead.
caf::io::scribe_ptr make_channel(caf::actor_system& system, int socket, tls_session tls,
                                 std::shared_ptr<void> slot);

}  // namespace berth::remote
