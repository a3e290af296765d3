// Each role's endpoint is a scripted server on loopback.

#include "content_fixture.hpp"
#include "persistence/content/s3/credentials.hpp"

namespace berth::testing {
namespace {

struct chain_fixture {
  explicit chain_fixture(std::map<std::string, std::string> variables)
      : chain(s3::aws_environment(aws_variables(std::move(variables))), "us-east-1", network) {}

  /// The three strings, with spaces between them.
  std::string keys() {
    const s3::credentials found = chain.current();
    return found.access_key + " " + found.secret_key + " " + found.session_token;
  }
  std::string lack() {
    return error_from([this] { keys(); }).detail;
  }

  s3::transport network{""};
  s3::credential_chain chain;
};

scripted_reply role_keys(const std::string& key, const std::string& year = "2099") {
  return {.body = R"({"AccessKeyId":")" + key +
                  R"(","SecretAccessKey":"s","Token":"t","Expiration":")" + year +
                  R"(-01-01T00:00:00Z"})"};
}

bool mentions(const std::string& text, const char* part) {
  return text.contains(part);
}

}  // namespace

TEST_CASE("the environment goes before the credentials file, which may be saved by any editor") {
  const content_scratch home;
  home.write(".aws/credentials",
             "\xEF\xBB\xBF[default]\r\n# a comment\r\nAWS_Access_Key_ID = file\r\n"
             "aws_secret_access_key=a=b\r\n\r\n[ other ]\r\naws_access_key_id = other\r\n"
             "aws_secret_access_key = s\r\naws_session_token = t\r\n");
  home.write(".aws/config", "[profile other]\nregion = eu-west-1\ns3 =\n  max_queue_size = 1\n");
  const std::pair<std::string, std::string> at_home{"HOME", home.path()};
  CHECK(chain_fixture({at_home}).keys() == "file a=b ");
  CHECK(chain_fixture({at_home, {"AWS_PROFILE", "other"}}).keys() == "other s t");
  CHECK(
      chain_fixture({at_home, {"AWS_ACCESS_KEY_ID", "k"}, {"AWS_SECRET_ACCESS_KEY", "s"}}).keys() ==
      "k s ");
  CHECK(
      s3::aws_environment(aws_variables({at_home, {"AWS_PROFILE", "other"}})).profile()["region"] ==
      "eu-west-1");
}

TEST_CASE("missing credentials say what is missing") {
  CHECK(mentions(chain_fixture({}).lack(), "set AWS_ACCESS_KEY_ID"));
  CHECK(mentions(chain_fixture({{"AWS_ACCESS_KEY_ID", "k"}}).lack(), "AWS_SECRET_ACCESS_KEY"));
  CHECK(mentions(chain_fixture({{"AWS_PROFILE", "typo"}}).lack(), "'typo'"));
  const scripted_server nonsense({{.body = "[1]"}});
  CHECK(mentions(chain_fixture({{"AWS_CONTAINER_CREDENTIALS_FULL_URI", nonsense.url()}}).lack(),
                 "without keys"));
}

TEST_CASE("a variable may end in a line end") {
  CHECK(chain_fixture({{"AWS_ACCESS_KEY_ID", "k\r"},
                       {"AWS_SECRET_ACCESS_KEY", "s\n"},
                       {"AWS_SESSION_TOKEN", "\r\n"}})
            .keys() == "k s ");
}

TEST_CASE("a profile that berth cannot follow is refused, and no other identity stands in") {
  const content_scratch home;
  const scripted_server role({role_keys("k")});
  chain_fixture fixture(
      {{"HOME", home.path()}, {"AWS_CONTAINER_CREDENTIALS_FULL_URI", role.url()}});
  home.write(".aws/config", "[default]\nsso_session = work\n");
  CHECK(mentions(fixture.lack(), "sso_session"));
  home.write(".aws/credentials", "[default]\naws_access_key_id = a\naws_secret_access_key = b\n");
  home.write(".aws/config", "[default]\nrole_arn = arn:role/x\nsource_profile = default\n");
  CHECK(mentions(fixture.lack(), "role_arn"));
  home.write(".aws/config", "[default]\nsso_session = work\n");
  CHECK(fixture.keys() == "a b ");
  CHECK(role.requests().empty());
}

TEST_CASE("an instance's role is asked for with a session token, and only once") {
  const scripted_server role({{.body = "session"}, {.body = "uploader\n"}, role_keys("k")});
  chain_fixture fixture({{"AWS_EC2_METADATA_SERVICE_ENDPOINT", role.url()}});
  CHECK(fixture.keys() == "k s t");
  CHECK(fixture.keys() == "k s t");
  const std::vector<std::string> requests = role.requests();
  REQUIRE(requests.size() == 3);
  CHECK(requests[0].starts_with("PUT /latest/api/token "));
  CHECK(requests[2].starts_with("GET /latest/meta-data/iam/security-credentials/uploader "));
  CHECK(mentions(requests[2], "x-aws-ec2-metadata-token: session"));
}

TEST_CASE("a container's role is renewed when it expires, and serves while its source is away") {
  const content_scratch directory;
  const scripted_server role({role_keys("old", "2001"), role_keys("new"), {.status = 500}});
  chain_fixture fixture(
      {{"AWS_CONTAINER_CREDENTIALS_FULL_URI", role.url() + "/role"},
       {"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", directory.write("token", "pod\n")}});
  CHECK(fixture.keys() == "old s t");
  CHECK(fixture.keys() == "new s t");
  fixture.chain.renew_soon();
  CHECK(fixture.keys() == "new s t");
  CHECK(role.requests().size() == 3);
  CHECK(mentions(role.requests().front(), "authorization: pod\r\n"));
}

TEST_CASE("a web identity is exchanged for keys, which sign requests with their token") {
  const content_scratch directory;
  const scripted_server server(
      {{.body =
            "<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>"
            "<AccessKeyId>k</AccessKeyId><SecretAccessKey>s</SecretAccessKey>"
            "<SessionToken>t</SessionToken><Expiration>2099-01-01T00:00:00Z</Expiration>"
            "</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>"},
       {}});
  s3::client client("s3://bucket", {.endpoint = server.url()},
                    s3::aws_environment(aws_variables(
                        {{"AWS_ENDPOINT_URL_STS", server.url()},
                         {"AWS_ROLE_ARN", "arn:role/x"},
                         {"AWS_WEB_IDENTITY_TOKEN_FILE", directory.write("token", "a.b.c\n")}})));
  client.send({.key = "key"});
  const std::vector<std::string> requests = server.requests();
  REQUIRE(requests.size() == 2);
  CHECK(mentions(requests[0], "RoleArn=arn%3Arole%2Fx"));
  CHECK(requests[0].ends_with("WebIdentityToken=a.b.c"));
  CHECK(mentions(requests[1], "Credential=k/"));
  CHECK(mentions(requests[1], "x-amz-security-token: t\r\n"));
}

}  // namespace berth::testing
