#include "config/load.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <regex>

#include "config/manual.hpp"
#include "config/values.hpp"
#include "tests/support/catch.hpp"

namespace berth::config {
namespace {

struct settings_file {
  explicit settings_file(const std::string& text) { std::ofstream(path) << text; }
  ~settings_file() { ::unlink(path.c_str()); }

  std::filesystem::path directory = std::filesystem::temp_directory_path();
  std::string path = directory / ("berth-" + std::to_string(::getpid()) + ".toml");
};

settings loaded_from(const sources& from) {
  std::vector<std::string> warnings;
  auto loaded = load(from, warnings);
  CHECK(warnings.empty());
  return loaded;
}

std::string complaint_about(const sources& from) {
  try {
    loaded_from(from);
  } catch (const invalid& problem) {
    return problem.what();
  }
  return "none";
}

std::string complaint_about_file(const std::string& text) {
  const settings_file file(text);
  return complaint_about({.file = file.path}).erase(0, file.path.size());
}

}  // namespace

TEST_CASE("by default the server is closed and on loopback") {
  const auto loaded = loaded_from({});
  CHECK(loaded.listen == listen_address{"127.0.0.1", 1080});
  CHECK_FALSE(loaded.allow_anonymous);
  CHECK(loaded.actor_listen.host.empty());
  CHECK(loaded.max_size == 1ULL << 40);
}

TEST_CASE("variables override the file, and flags override both") {
  const settings_file file("max-size = '1KiB'\nmax-parts = 2\nlease = '3s'\n");
  const auto loaded = loaded_from({
      .environment = {{"BERTH_CONFIG", file.path},
                      {"BERTH_MAX_PARTS", "20"},
                      {"BERTH_LEASE", "30s"}},
      .flags = {{"lease", "5m"}},
  });
  CHECK(loaded.max_size == 1024);
  CHECK(loaded.max_parts == 20);
  CHECK(loaded.lease == std::chrono::minutes{5});
}

TEST_CASE("a file is read as people write and save it") {
  const settings_file file(
      "\xEF\xBB\xBFMax_Size = 2048\r\nlog-level = 'DEBUG'\r\ndata-dir = 'store'\r\n"
      "base-path = 'up'\r\ncheck-command = ['scan', 'a b']\r\n[s3]\r\nregion = 'eu-west-1'");
  const auto loaded = loaded_from({.file = file.path});
  CHECK(loaded.max_size == 2048);
  CHECK(loaded.log_level == "debug");
  CHECK(loaded.data_dir == (file.directory / "store").string());
  CHECK(loaded.base_path == "/up/");
  CHECK(loaded.check_command == settings::list{"scan", "a b"});
  CHECK(loaded.s3_region == "eu-west-1");
}

TEST_CASE("an unknown key names itself, its line and the likely meaning") {
  CHECK(complaint_about_file("\nmax-sise = 1") ==
        ":2: max-sise is not a setting; did you mean max-size?");
  CHECK(complaint_about_file("colour = 1") == ":1: colour is not a setting");
  CHECK(complaint_about({.environment = {{"BERTH_MAXSIZE", "1"}}}) ==
        "BERTH_MAXSIZE is not a setting; did you mean BERTH_MAX_SIZE?");
}

TEST_CASE("a bad value names its setting and its origin") {
  CHECK(complaint_about_file("max-parts = 0") == ":1: max-parts: expected at least 1, not \"0\"");
  CHECK(complaint_about_file("lease = ['1s']") == ":1: lease: expected one value, not a list");
  CHECK(complaint_about_file("data-dir = '~/up'") ==
        ":1: data-dir: expected a path written without ~, not \"~/up\"");
  CHECK(complaint_about_file("max-size = 5GiB").starts_with(":1: "));
  CHECK(complaint_about_file("max-size = 1\nmax_size = 2") == ":2: max_size is set twice");
  CHECK(complaint_about({.environment = {{"BERTH_ALLOW_ANONYMOUS", "maybe"}}}) ==
        "BERTH_ALLOW_ANONYMOUS: expected true or false, not \"maybe\"");
  CHECK(complaint_about({.flags = {{"log-format", "xml"}}}) ==
        "--log-format: expected text or json, not \"xml\"");
  CHECK(complaint_about({.flags = {{"tls-cert", "a.pem"}}}) ==
        "tls-cert and tls-key must be set together");
  CHECK(complaint_about({.file = "/no/such.toml"}) ==
        "cannot read /no/such.toml: No such file or directory");
}

TEST_CASE("a variable that a container platform made up is only a warning") {
  std::vector<std::string> warnings;
  CHECK(load({.environment = {{"BERTH_SERVICE_HOST", "x"}, {"BERTH_KEY", "y"}}}, warnings) ==
        settings{});
  CHECK(warnings ==
        std::vector<std::string>{"BERTH_SERVICE_HOST is not a setting, and is ignored"});
}

TEST_CASE("no message repeats a password") {
  CHECK(complaint_about({.flags = {{"database", "mysql://me:hunter2@db"}}}) ==
        "--database: expected a URL that begins with postgres:// or postgresql://");
  const auto loaded = loaded_from(
      {.flags = {
           {"database", "postgres://me:hunter2@db"}, {"jwt-secret", "hunter2"}, {"tick", "1s"}}});
  CHECK(changed_settings(loaded) ==
        "# database is set, and hidden\n# jwt-secret is set, and hidden\ntick = \"1000ms\"\n");
}

TEST_CASE("the sample file, with every line switched on, gives the defaults") {
  const auto text = std::regex_replace(sample_file(), std::regex("\n#([a-z])"), "\n$1");
  REQUIRE(text.contains("\nmax-size = "));
  const settings_file file(text);
  settings expected;
  expected.data_dir = file.directory / "data";
  CHECK(loaded_from({.file = file.path}) == expected);
}

}  // namespace berth::config
