#include "messages/history.hpp"

#include "tests/support/catch.hpp"

namespace berth {

TEST_CASE("A history is read back from its stored form, oldest first") {
  upload_history history;
  history.add(timestamp{duration{5}}, "UPLOADING");
  history.add(timestamp{duration{7}}, "sealed", "at offset 3");
  const auto entries = upload_history(history.encoded()).entries();
  REQUIRE(entries.size() == 2);
  CHECK(entries[0].event == "UPLOADING");
  CHECK(entries[0].detail.empty());
  CHECK(entries[1].at == timestamp{duration{7}});
  CHECK(entries[1].detail == "at offset 3");
}

TEST_CASE("A detail cannot forge an entry of the history") {
  upload_history history;
  history.add({}, "REJECTED", "no\n9\tREADY\t");
  REQUIRE(history.entries().size() == 1);
  CHECK(history.entries()[0].detail == "no?9?READY?");
}

TEST_CASE("A long history keeps its first entry and its latest, within 16 KiB") {
  upload_history history;
  history.add({}, "UPLOADING");
  for (int i = 1; i <= 2000; ++i) {
    history.add(timestamp{duration{i}}, "sealed", std::to_string(i));
    REQUIRE(history.encoded().size() <= 16384);
  }
  const auto entries = history.entries();
  CHECK(entries.front().event == "UPLOADING");
  CHECK(entries.back().detail == "2000");
  CHECK(entries[1].detail == std::to_string(2002 - entries.size()));
}

}  // namespace berth
