#pragma once

// HTTP requests to S3 and to the sources of credentials, with the storage's limits and errors.

#include "base/curl.hpp"
#include "persistence/content/s3/signature.hpp"

namespace berth::s3 {

struct transport {
  /// A file of CA certificates to trust in place of the system's, or empty.
  std::string ca_bundle;
  curl::pool connections{64};
};

/// One request under way. The calls block, and throw `unavailable` if the connection fails.
class exchange {
 public:
  exchange(transport& network, curl::request request);

  /// Waits for the header of the response, and returns its status code.
  long status();
  /// Returns a header's value, or empty. `name` is in lower case. Call `status` first.
  std::string header(const char* name) const;
  /// Fills `buffer`, unless the body ends first.
  std::size_t read(std::span<char> buffer);
  /// Reads the rest of the body, which may have up to 8 MiB.
  std::string read_rest();

 private:
  void throw_fault() const;

  /// Names the request in errors. It leaves out the query, which may hold a secret.
  std::string description_;
  curl::transfer transfer_;
};

}  // namespace berth::s3
