#include "io/outbound/checks.hpp"

#include <csignal>
#include <cstdlib>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "tests/support/catch.hpp"

namespace berth::outbound_tests {
namespace {

/// Has no descriptor, like an object in a bucket.
struct text_reader final : content_reader {
  explicit text_reader(std::string_view content) : text(content) {}

  std::size_t read(std::uint64_t offset, std::span<char> buffer) override {
    if (offset >= breaks_at) fail(errc::unavailable, "The read failed.");
    return text.substr(offset).copy(buffer.data(), buffer.size());
  }

  std::string_view text;
  std::uint64_t breaks_at = UINT64_MAX;
};

std::string verdict_of(check& step, text_reader content, upload row = {}) {
  row.length = content.text.size();
  row.digest = sha256(content.text);
  const auto outcome = catch_failure([&] { step.examine(row, content); });
  if (outcome) return "approved";
  return std::string(name_of(outcome.error().code)) + ": " + describe(outcome.error());
}

std::string verdict_of_script(const std::string& script, std::string_view content = "hello",
                              duration timeout = std::chrono::minutes{1}) {
  return verdict_of(*make_command_check({"sh", "-c", script}, timeout), text_reader(content));
}

constexpr std::string_view pdf_text = "%PDF-1.4\n%%EOF\n";

}  // namespace

TEST_CASE("No check applies unless the operator or a grant asks for one") {
  const auto chain = make_checks({});
  REQUIRE(chain.size() == 1);
  CHECK_FALSE(chain.front()->applies_to(upload{}));
  CHECK(chain.front()->applies_to(upload{.allowed = {.types = {"image/*"}}}));
}

TEST_CASE("The type is sniffed from the content, and both lists must allow it") {
  const auto step = make_type_check({"application/pdf", "image/*"});
  upload claims_pdf;
  claims_pdf.metadata.set("filetype", "application/pdf");
  CHECK(verdict_of(*step, text_reader(pdf_text)) == "approved");
  CHECK(verdict_of(*step, text_reader("plain words\n"), claims_pdf)
            .starts_with("rejected: The content is text/plain"));
  CHECK(verdict_of(*step, text_reader("")).starts_with("rejected"));
  CHECK(verdict_of(*step, text_reader(pdf_text), {.allowed = {.types = {"image/png"}}})
            .starts_with("rejected"));
  CHECK(verdict_of(*step, text_reader("plain words\n"), {.allowed = {.types = {"text/*"}}})
            .starts_with("rejected"));
}

TEST_CASE("JSON is JSON with a byte order mark, and at any size") {
  const auto step = make_type_check({"application/json"});
  const std::string large = R"({"a": ")" + std::string(std::size_t{2} << 20, 'x') + R"("})";
  CHECK(verdict_of(*step, text_reader("\xef\xbb\xbf{\"a\": 1}\r\n")) == "approved");
  CHECK(verdict_of(*step, text_reader(large)) == "approved");
  CHECK(verdict_of(*step, text_reader("[section]\n" + large)).starts_with("rejected"));
  CHECK(verdict_of(*step, text_reader(R"({"a": "broken off)")).starts_with("rejected"));
}

TEST_CASE("JSON is JSON whatever its strings and lines look like") {
  const auto step = make_type_check({"application/json"});
  const std::string page = R"({"body": "<html><head><title>x</title></head>"})";
  const auto large_array_of = [](const std::string& item) {
    std::string text = "[";
    while (text.size() < std::size_t{2} << 20) text += item + ",\r\n";
    return text + "0]";
  };
  CHECK(verdict_of(*step, text_reader("\xef\xbb\xbf" + page)) == "approved");
  CHECK(verdict_of(*step, text_reader(large_array_of(page))) == "approved");
  CHECK(verdict_of(*step, text_reader(large_array_of("[1, 2, 3]"))) == "approved");
  CHECK(verdict_of(*step, text_reader("\xef\xbb\xbf\r\n" + large_array_of("1"))) == "approved");
}

TEST_CASE("A command gets all the content, however much it prints meanwhile") {
  const std::string large(std::size_t{3} << 20, 'x');
  CHECK(verdict_of_script(R"(sum=$(sha256sum); test "$sum" = "$UPLOAD_SHA256  -")", large) ==
        "approved");
  CHECK(verdict_of_script("tee /dev/stderr", large) == "approved");
  CHECK(verdict_of_script("exit 0", large) == "approved");
}

TEST_CASE("Only status 1 of a command rejects, and only status 0 approves") {
  CHECK(verdict_of_script("printf 'Too blurry.\\r\\nmore'; exit 1") == "rejected: Too blurry.");
  CHECK(verdict_of_script("exit 1") == "rejected: A check refused the content.");
  CHECK(verdict_of_script("echo broken >&2; exit 2").ends_with("(status 2: broken)"));
  CHECK(verdict_of_script("kill -HUP $$").starts_with("unavailable"));
  CHECK(verdict_of_script("sleep 60", "", duration{50}).ends_with("(timed out)"));
}

TEST_CASE("Status 1 with the words of a crash is no answer") {
  const auto after_printing = [](const std::string& errors) {
    return verdict_of_script("echo Checking; printf \"" + errors + "\" >&2; exit 1");
  };
  CHECK(verdict_of_script("echo Died >&2; exit 1").ends_with("(status 1: Died)"));
  CHECK(after_printing("check.rb:1:in '<main>': boom (RuntimeError)").starts_with("unavailable"));
  CHECK(after_printing("java.lang.Error\\n\\tat Check.main").starts_with("unavailable"));
  CHECK(after_printing("check.sh: line 2: X: unbound variable").starts_with("unavailable"));
  CHECK(after_printing("check.py:3: DeprecationWarning: old") == "rejected: Checking");
}

TEST_CASE("A stack trace on standard output is a crash, and a reason in a shell's words is none") {
  const auto after_printing = [](const std::string& text) {
    return verdict_of_script("printf '" + text + "'; exit 1");
  };
  CHECK(after_printing(R"(Traceback (most recent call last):\nKeyError: 1\n)")
            .ends_with("(status 1: Traceback (most recent call last): KeyError: 1)"));
  CHECK(after_printing(R"(  File "check.py", line 1\nSyntaxError)").starts_with("unavailable"));
  CHECK(after_printing(R"(%9000s\nError: boom\n\nNode.js v20)").starts_with("unavailable"));
  CHECK(after_printing("data.csv: line 3: not found") == "rejected: data.csv: line 3: not found");
  CHECK(after_printing(R"(Permission denied\n    at page 2)") == "rejected: Permission denied");
}

TEST_CASE("A command is heard by a server that was started with SIGCHLD ignored") {
  REQUIRE(std::signal(SIGCHLD, SIG_IGN) != SIG_ERR);
  CHECK(verdict_of_script("exit 0") == "approved");
}

TEST_CASE("A command sees neither a shell nor the server's environment") {
  CHECK(verdict_of(*make_command_check({"test", "$(echo a)", "!=", "a"}, std::chrono::minutes{1}),
                   text_reader("")) == "approved");
  ::setenv("A_SERVER_SECRET", "1", 1);
  CHECK(verdict_of_script(R"(test -z "$A_SERVER_SECRET")") == "approved");
}

TEST_CASE("Content that cannot be read to its end is not approved") {
  text_reader content("hello");
  content.breaks_at = 5;
  CHECK(verdict_of(*make_command_check({"cat"}, std::chrono::minutes{1}), content) ==
        "unavailable: The read failed.");
}

TEST_CASE("A file too large for the scanner is rejected, and an absent scanner approves nothing") {
  const auto step = make_clamd_check("/no/such/clamd.sock", 4, duration{1000});
  CHECK(verdict_of(*step, text_reader("hello")).starts_with("rejected: The upload is too large"));
  CHECK(verdict_of(*step, text_reader("hell")).starts_with("unavailable"));
}

TEST_CASE("Options that cannot work are refused at the start") {
  CHECK_THROWS(make_checks({.allowed_types = {"pdf"}}));
  CHECK_THROWS(make_checks({.clamd = "localhost"}));
  CHECK_THROWS(make_checks({.clamd = "tcp://localhost:3310"}));
  CHECK_THROWS(make_checks({.clamd = "localhost:33l0"}));
  CHECK_THROWS(make_checks({.clamd = "localhost:70000"}));
  CHECK_THROWS(make_checks({.command = {"/"}}));
  CHECK_THROWS(make_checks({.command = {"no-such-program"}}));
  CHECK_THROWS(make_checks({.command = {"/no/such/program"}}));
  CHECK_THROWS(make_checks({.url = "localhost:8080/check"}));
}

}  // namespace berth::outbound_tests
