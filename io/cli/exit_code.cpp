#include "io/cli/exit_code.hpp"

namespace berth::cli {

int exit_code_of(errc code) {
  switch (code) {
    case errc::invalid_request:
      return exit_usage;
    case errc::unavailable:
    case errc::overloaded:
    case errc::draining:
    case errc::rate_limited:
    case errc::verifying:
    case errc::ambiguous_completion:
    case errc::outcome_unknown:
      return exit_unavailable;
    case errc::unauthenticated:
    case errc::forbidden:
      return exit_denied;
    case errc::refused:
    case errc::rejected:
    case errc::too_large:
    case errc::quota_exceeded:
    case errc::no_space:
      return exit_refused;
    case errc::digest_mismatch:
    case errc::checksum_mismatch:
    case errc::content_conflict:
      return exit_corrupt;
    case errc::not_found:
    case errc::gone:
    case errc::not_ready:
      return exit_missing;
    default:
      return exit_failed;
  }
}

}  // namespace berth::cli
