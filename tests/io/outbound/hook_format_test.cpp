#include "io/outbound/hook_format.hpp"

#include "base/encoding.hpp"
#include "io/outbound/webhook_signer.hpp"
#include "tests/support/catch.hpp"

namespace berth::outbound_tests {

TEST_CASE("The signature matches the example of Standard Webhooks") {
  const header_list expected{
      {"webhook-id", "msg_p5jXN8AQM9LWM0D4loKWxJek"},
      {"webhook-timestamp", "1614265330"},
      {"webhook-signature", "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="}};
  CHECK(webhook_signer("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")
            .headers(expected[0].second, timestamp{std::chrono::seconds{1'614'265'330}},
                     R"({"test": 2432232314})") == expected);
  CHECK_THROWS(webhook_signer("whsec_c2hvcnQ="));
}

TEST_CASE("A stored request is printable, bounded, and holds no secret") {
  const std::string origin = describe_origin({.method = "POST",
                                              .uri = "/files/?token=hush",
                                              .headers = {{"authorization", "Bearer hush"},
                                                          {"Cookie", "hush"},
                                                          {"X-Anything", "hush"},
                                                          {"host", "example.test\xff\x7f"},
                                                          {"User-Agent", std::string(9000, 'a')}}});
  CHECK(!origin.contains("hush"));
  CHECK(origin.contains(R"("Host":["example.test??"])"));
  CHECK(printable(origin, 512) == origin);
}

TEST_CASE("A blocking hook sees the application's tokens, and never berth's own") {
  const auto shown = [](const std::string& credential) {
    return describe_request(
        shown_to_hooks({.credential = credential,
                        .request = std::make_shared<const request_summary>(request_summary{
                            .uri = "/files/?token=" + credential,
                            .headers = {{"Authorization", "Bearer " + credential}}})}));
  };
  CHECK(shown("session").contains(R"("Authorization":["Bearer session"])"));
  CHECK(!shown("berth_hush").contains("hush"));
}

TEST_CASE("Metadata that is not UTF-8 still makes a JSON document") {
  upload row;
  row.metadata.set("name", "a\xff");
  CHECK(format_hook_call({.type = "post-create", .row = row}).contains(R"("name":"a\ufffd")"));
}

TEST_CASE("A reply is read as Go would read it") {
  const auto answer = parse_hook_answer(R"({
    "rejectupload": true, "StopUpload": null, "Unknown": 1,
    "httpResponse": {"statusCode": 403, "Body": "No.", "Header": {"X-Why": "policy"}},
    "ChangeFileInfo": {"ID": "", "MetaData": {}, "Storage": null}})");
  CHECK(answer->reject_upload);
  CHECK_FALSE(answer->stop_upload);
  CHECK(answer->response.status == 403);
  CHECK(answer->response.headers == header_list{{"X-Why", "policy"}});
  CHECK_FALSE(answer->id);
  CHECK(answer->metadata == upload_metadata{});
  CHECK_FALSE(parse_hook_answer("{}")->metadata);
  CHECK(parse_hook_answer("\r\n"));
}

TEST_CASE("A reply that may have meant a refusal is no approval") {
  for (const char* text :
       {"<html>", "false", R"({"RejectUpload": "true"})", R"({"RejectUpload": 1})",
        R"({"HTTPResponse": {"StatusCode": "403"}})", R"({"ChangeFileInfo": {"ID": "../x"}})",
        R"({"ChangeFileInfo": {"MetaData": {"two words": "x"}}})"}) {
    CAPTURE(text);
    CHECK_FALSE(parse_hook_answer(text));
  }
}

}  // namespace berth::outbound_tests
