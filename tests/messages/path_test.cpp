#include "messages/path.hpp"

#include "tests/support/catch.hpp"

namespace berth {

TEST_CASE("a path is composed, and never leads out of a folder") {
  CHECK(normal_path("/a//./b/../c/") == "a/b/c");
  CHECK(normal_path("..\\..\\Photos\\a.jpg") == "Photos/a.jpg");
  CHECK(normal_path("U\xcc\x88"
                    "bersicht") ==
        "\xc3\x9c"
        "bersicht");
  CHECK(normal_path("a\n\xff/...") ==
        "a?"
        "?/...");
  CHECK(normal_path("../.").empty());
}

TEST_CASE("a path is the relative path, or else the file name") {
  const auto path_of = [](const upload_metadata::pair_list& pairs) {
    return stated_path(upload_metadata(pairs));
  };
  CHECK(path_of({{"filename", "a"}, {"relativePath", "/x/b"}}) == "x/b");
  CHECK(path_of({{"filename", "a"}, {"relativePath", "null"}}) == "a");
  CHECK(path_of({{"name", "n"}, {"relativePath", ""}}) == "n");
  CHECK(path_of({}).empty());
}

}  // namespace berth
