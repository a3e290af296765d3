#pragma once

#include <functional>
#include <memory>
#include <string>

#include "messages/lifecycle.hpp"
#include "persistence/metadata/open.hpp"
#include "persistence/metadata/outbox.hpp"
#include "persistence/metadata/sql_store.hpp"
#include "postgres_server.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/simulated_database.hpp"

namespace berth::testing {

enum class backend : std::uint8_t { sqlite, postgres, simulated };

/// Each runs the test that calls it once for each backend, or for each that takes several threads.
backend each_backend();
backend each_real_backend();

upload_id id_named(const std::string& text);

using row_edit = std::function<void(upload&)>;

/// Creates an upload of the tenant `acme`, as `edit` leaves it.
change creation_of(const std::string& id, std::optional<std::uint64_t> length,
                   const row_edit& edit = {});
change edit_of(const std::string& id, const row_edit& edit);
change advance_of(const std::string& id, std::uint64_t offset);
change termination_of(const std::string& id);
change purge_of(const std::string& id);

/// Runs `work` on so many threads at once, and rethrows what one of them threw.
void run_together(int threads, const std::function<void(int)>& work);

/// The code of the `failure` that `work` throws, or nothing.
std::optional<errc> failure_of(const std::function<void()>& work);

struct fixture_options {
  std::vector<event_kind> events;
  default_quotas quotas;
};

/// A metadata store on a fresh database.
class store_fixture {
  metadata_scratch directory_;
  std::unique_ptr<simulated_database> simulated_;
  Catch::ScopedMessage backend_note_;

 public:
  explicit store_fixture(backend kind, const fixture_options& options = {},
                         const sql::options& opening = {});

  result<snapshot> apply(const change& one, std::optional<std::uint64_t> room = {}) const;
  /// The names of the refusals in one batch, with `ok` for each change that passed.
  std::string outcomes(const std::vector<change>& changes,
                       std::optional<std::uint64_t> room = {}) const;
  usage used(const std::string& tenant = "acme") const;
  /// The first value of a query.
  std::int64_t number(std::string_view query) const;

  /// Empty for the simulated backend.
  std::string location;
  std::unique_ptr<sql::database> database;
  std::unique_ptr<metadata_store> store;
};

}  // namespace berth::testing
