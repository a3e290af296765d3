#pragma once

#include <memory>
#include <string>

#include "io/access/credentials.hpp"
#include "io/admin/service.hpp"
#include "io/cli/target.hpp"
#include "persistence/metadata/catalog.hpp"

namespace berth::cli {

/// The management API on a database that this process opens, as an administrator or as `--key`.
class direct_api {
 public:
  /// With `may_create`, a data directory that is absent or empty gets a new database.
  direct_api(const target& where, bool may_create);

  /// Gives the body of the answer, or throws its error.
  std::string answer(http::request request);

 private:
  std::unique_ptr<sql::database> database_;
  catalog catalog_;
  accounts accounts_;
  credential_checker credentials_;
  std::string key_;
};

}  // namespace berth::cli
