#include "io/http/problem.hpp"

#include <fstream>
#include <nlohmann/json.hpp>

#include "tests/support/catch.hpp"

namespace berth::http {

TEST_CASE("The protocol's page lists every problem type with its status") {
  std::ifstream file(BERTH_SOURCE_DIR "/docs/protocol.md");
  const std::string page(std::istreambuf_iterator<char>(file), {});
  const auto check_listed = [&](const response& answer) {
    const std::string type = nlohmann::json::parse(answer.body).at("type");
    const std::string row =
        "| `" + type.substr(problem_prefix.size()) + "` | " + std::to_string(answer.status) + " |";
    INFO(row);
    CHECK(page.contains(row));
  };
  for (int code = 0; code <= static_cast<int>(errc::internal); ++code)
    check_listed(problem({.code = static_cast<errc>(code)}));
  for (int kind = 0; kind <= static_cast<int>(fault::not_implemented); ++kind)
    check_listed(problem(static_cast<fault>(kind), ""));
}

TEST_CASE("A problem document is JSON whatever the message holds, and has no detail for the log") {
  const response answer = problem({.message = "\"\\\n\xff", .detail = "/secret/path"});
  CHECK(nlohmann::json::parse(answer.body).at("detail") == "\"\\??");
  CHECK(!answer.body.contains("secret"));
}

TEST_CASE("A hook can neither turn a refusal into success nor set a protocol's headers") {
  response answer = problem({.code = errc::refused});
  apply_hook_reply(
      {.status = 204, .headers = {{"upload-offset", "5"}, {"Content-Length", "0"}, {"X-Own", "1"}}},
      answer);
  CHECK(answer.status == 400);
  CHECK(answer.headers == header_list{{"X-Own", "1"}});
}

}  // namespace berth::http
