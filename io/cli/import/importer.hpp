#pragma once

#include "io/cli/http_client.hpp"
#include "io/cli/import/tusd_directory.hpp"
#include "io/cli/transfer/progress_bar.hpp"

namespace berth::cli {

enum class import_outcome : std::uint8_t {
  finished,    ///< It is READY, or HELD if it is a part.
  unfinished,  ///< It has all that tusd had, and can be resumed.
  present,     ///< An earlier run imported it. It may have been continued or deleted since.
};

/// Sends one upload to a running server, so that it passes that server's admission and checks like
/// any other. It continues what an earlier run left. Throws `failure`.
import_outcome import_upload(const tusd_upload& source, const std::string& tenant,
                             http_client& client, progress_bar& progress);

}  // namespace berth::cli
