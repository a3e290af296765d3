#define CATCH_CONFIG_RUNNER
#include "tests/support/catch.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): an exception fails the run, as it should.
int main(int argc, char** argv) {
  return Catch::Session().run(argc, argv);
}

/// libpqxx 6 leaks a few results in the tests that make PostgreSQL fail.
extern "C" const char* __lsan_default_suppressions() {
  return "leak:libpqxx-6\n";
}
