// Signatures against the examples in AWS's API reference, and replies that a sound server does not
// give on demand.

#include <array>

#include "base/encoding.hpp"
#include "content_fixture.hpp"
#include "persistence/content/s3/object_reader.hpp"

namespace berth::testing {
namespace {

s3::signer example_signer() {
  using namespace std::chrono;
  return {.keys = {"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"},
          .region = "us-east-1",
          .now = sys_days{2013y / May / 24}};
}

std::string example_signature(s3::signable request, std::string_view body = {}) {
  request.headers["host"] = "examplebucket.s3.amazonaws.com";
  example_signer().sign(request, to_hex(sha256(body)));
  const std::string& authorization = request.headers["authorization"];
  return authorization.substr(authorization.rfind('=') + 1);
}

scripted_reply s3_error(int status, const std::string& code) {
  return {.status = status,
          .body = "  \n<?xml version=\"1.0\"?><Error><Code>" + code + "</Code></Error>"};
}

struct scripted_bucket {
  explicit scripted_bucket(std::vector<scripted_reply> script) : server(std::move(script)) {}

  bool request_has(std::size_t index, const std::string& text) const {
    return server.requests().at(index).contains(text);
  }
  s3::completion complete() const { return objects.complete({"key", "id"}, {{1, {"\"e\""}}}); }

  scripted_server server;
  std::shared_ptr<s3::backend> shared = std::make_shared<s3::backend>(
      "s3://bucket/p", s3_options{.endpoint = server.url()}, s3::aws_environment(aws_test_keys()));
  s3::bucket& objects = shared->objects;
};

}  // namespace

TEST_CASE("signatures match AWS's published examples") {
  CHECK(example_signature({"GET", "/test.txt", {}, {{"range", "bytes=0-9"}}}) ==
        "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
  CHECK(example_signature({"PUT",
                           s3::encode_path("/test$file.text"),
                           {},
                           {{"date", "Fri, 24 May 2013 00:00:00 GMT"},
                            {"x-amz-storage-class", "REDUCED_REDUNDANCY"}}},
                          "Welcome to Amazon S3.") ==
        "98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd");
  CHECK(example_signature({"GET", "/", {{"lifecycle", ""}}}) ==
        "fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543");
  CHECK(example_signature({"GET", "/", {{"max-keys", "2"}, {"prefix", "J"}}}) ==
        "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7");

  s3::signable link{"GET", "/test.txt", {}, {{"host", "examplebucket.s3.amazonaws.com"}}};
  example_signer().presign(link, std::chrono::days{1});
  CHECK(link.query["X-Amz-Signature"] ==
        "aeeed9bbccd4d02ee5c0109b86d86835f995330da4c265957d157751f604d404");
}

TEST_CASE("endpoint and region come from the options, then from the environment") {
  const auto address = [](const char* location, const s3_options& options,
                          std::map<std::string, std::string> variables) {
    const s3::client client(location, options,
                            s3::aws_environment(aws_variables(std::move(variables))));
    const std::string url = client.presign({}, "k", {});
    return url.substr(0, url.find('?'));
  };
  CHECK(address("s3://b", {}, {}) == "https://b.s3.us-east-1.amazonaws.com/k");
  CHECK(address("s3://b.c/p/", {}, {{"AWS_REGION", "eu-west-1"}}) ==
        "https://s3.eu-west-1.amazonaws.com/b.c/p/k");
  CHECK(address("s3://b", {.region = "cn-north-1"}, {{"AWS_REGION", "eu-west-1"}}) ==
        "https://b.s3.cn-north-1.amazonaws.com.cn/k");
  CHECK(address("s3://b/p", {}, {{"AWS_ENDPOINT_URL", "http://127.0.0.1:9/"}}) ==
        "http://127.0.0.1:9/b/p/k");
  CHECK(address("s3://b", {.endpoint = "https://S3.Example:443/Base"}, {}) ==
        "https://s3.example/Base/b/k");
  CHECK(address("s3://b", {.endpoint = "http://s3.example:443"}, {}) ==
        "http://s3.example:443/b/k");
  CHECK(error_from([&] { address("s3://b", {.endpoint = "127.0.0.1:9"}, {}); }).code ==
        errc::invalid_request);
}

TEST_CASE("a request is sent again, whole, after a passing failure") {
  const scripted_bucket bucket({{.status = 0}, s3_error(503, "SlowDown"), {}});
  bucket.objects.put("key", std::array<std::string_view, 2>{"hel", "lo"});
  REQUIRE(bucket.server.requests().size() == 3);
  CHECK(bucket.server.requests().back().ends_with("\r\n\r\nhello"));
}

TEST_CASE("retries are bounded, and a refusal gets none") {
  const auto [reply, attempts, code] = GENERATE(table<scripted_reply, std::size_t, errc>(
      {{s3_error(500, "InternalError"), 5, errc::unavailable},
       {s3_error(403, "AccessDenied"), 1, errc::unavailable},
       {scripted_reply{404, "<html>a proxy's page"}, 1, errc::unavailable},
       {s3_error(507, "XMinioStorageFull"), 1, errc::no_space}}));
  const scripted_bucket bucket({reply});
  const error cause = error_from([&] { bucket.objects.get("key"); });
  CHECK(cause.code == code);
  CHECK(!cause.message.contains("bucket"));
  CHECK(bucket.server.requests().size() == attempts);
}

TEST_CASE("an error inside a 200 is an error") {
  SECTION("of a Complete") {
    const scripted_bucket bucket(
        {s3_error(200, "InternalError"), {.body = "<CompleteMultipartUploadResult/>"}});
    CHECK(bucket.complete() == s3::completion::completed);
    CHECK(bucket.server.requests().size() == 2);
    CHECK(bucket.request_has(1, "if-none-match: *"));
  }
  SECTION("of a copy") {
    const scripted_bucket bucket({s3_error(200, "InternalError"), {.body = "<CopyPartResult/>"}});
    bucket.objects.copy_part({"key", "id"}, 1, "from", 10, 5);
    CHECK(bucket.request_has(1, "x-amz-copy-source-range: bytes=10-14"));
  }
}

TEST_CASE("C8: a Complete without a whole answer is neither a success nor sent again") {
  const scripted_bucket bucket({GENERATE(scripted_reply{0}, scripted_reply{200, "   "},
                                         scripted_reply{504, "Gateway Timeout"})});
  CHECK(error_from([&] { bucket.complete(); }).code == errc::unavailable);
  CHECK(bucket.server.requests().size() == 1);
}

TEST_CASE("listings follow their pages") {
  const auto page = [](const std::string& root, bool more, const std::string& inside) {
    return scripted_reply{.body = "<" + root + " xmlns=\"x\"><IsTruncated>" +
                                  (more ? "true" : "false") + "</IsTruncated>" + inside + "</" +
                                  root + ">"};
  };
  std::vector<std::string> found;
  SECTION("of objects") {
    const scripted_bucket bucket(
        {page("ListBucketResult", true,
              "<NextContinuationToken>a+&amp;</NextContinuationToken><Contents><Key>p/1</Key></"
              "Contents>"),
         page("ListBucketResult", false, "<Contents><Key>p/2</Key></Contents>")});
    bucket.objects.list("", [&](const std::vector<std::string>& keys) {
      found.push_back(keys.at(0));
      return true;
    });
    CHECK(bucket.request_has(1, "continuation-token=a%2B%26"));
  }
  SECTION("of multipart uploads") {
    const scripted_bucket bucket(
        {page("ListMultipartUploadsResult", true,
              "<NextKeyMarker>p/1</NextKeyMarker><NextUploadIdMarker>u</NextUploadIdMarker>"
              "<Upload><Key>other/1</Key></Upload><Upload><Key>p/1</Key></Upload>"),
         page("ListMultipartUploadsResult", false, "<Upload><Key>p/2</Key></Upload>")});
    bucket.objects.list_multiparts("", [&](const std::vector<s3::multipart>& uploads) {
      for (const s3::multipart& each : uploads) found.push_back(each.key);
      return true;
    });
    CHECK(bucket.request_has(1, "key-marker=p%2F1&upload-id-marker=u"));
  }
  SECTION("of parts") {
    const scripted_bucket bucket(
        {page("ListPartsResult", true,
              "<Part><PartNumber>7</PartNumber><ETag>1</ETag><Size>5</Size></Part>"),
         page("ListPartsResult", false,
              "<Part><PartNumber>9</PartNumber><ETag>2</ETag><Size>5</Size></Part>")});
    const s3::part_list parts = bucket.objects.list_parts({"key", "id"}, 1, 9).value();
    for (const auto& [number, part] : parts) found.push_back(part.etag);
    CHECK(bucket.request_has(1, "part-number-marker=7"));
  }
  CHECK(found == std::vector<std::string>{"1", "2"});
}

TEST_CASE("a listing that repeats its page is given up") {
  const auto endless = [](const std::string& root) {
    return scripted_reply{.body = "<" + root + "><IsTruncated>true</IsTruncated>" +
                                  "<NextContinuationToken>a</NextContinuationToken>" +
                                  "<NextUploadIdMarker>a</NextUploadIdMarker></" + root + ">"};
  };
  int pages = 0;
  const auto visit = [&](const auto&) { return ++pages < 10; };
  const scripted_bucket keys({endless("ListBucketResult")});
  CHECK(error_from([&] { keys.objects.list("", visit); }).code == errc::unavailable);
  const scripted_bucket uploads({endless("ListMultipartUploadsResult")});
  CHECK(error_from([&] { uploads.objects.list_multiparts("", visit); }).code == errc::unavailable);
  CHECK(pages == 4);
}

TEST_CASE("a download that breaks is taken up where it was") {
  const std::string content = sample_bytes(250'000);
  const scripted_bucket bucket({{.status = 206, .body = content, .cut_after = 190'000},
                                {.status = 206,
                                 .body = content.substr(100'003),
                                 .headers = "Content-Range: bytes 100003-249999/250000\r\n"}});
  s3::object_reader reader(bucket.shared, {{.key = "key", .length = content.size()}});
  CHECK((read_whole(reader) == content));
  CHECK(bucket.request_has(1, "range: bytes=100003-249999"));
}

}  // namespace berth::testing
