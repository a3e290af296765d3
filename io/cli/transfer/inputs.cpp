#include "io/cli/transfer/inputs.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "config/values.hpp"
#include "messages/encoding.hpp"

namespace berth::cli {
namespace {

void add_directory(const std::filesystem::path& directory, const std::filesystem::path& relative,
                   upload_inputs& found) {
  std::vector<std::filesystem::directory_entry> entries(
      std::filesystem::directory_iterator(directory), {});
  std::ranges::sort(entries);
  for (const auto& entry : entries) {
    const auto name = relative / entry.path().filename();
    std::error_code broken_link;
    if (entry.is_regular_file(broken_link)) {
      found.files.push_back(
          {.path = entry.path(), .relative_path = name, .size = entry.file_size()});
    } else if (!entry.is_symlink() && entry.is_directory()) {
      add_directory(entry.path(), name, found);
    } else {
      found.skipped.push_back(entry.path());
    }
  }
}

void add_argument(const std::string& path, upload_inputs& found) {
  if (path == "-") return found.files.push_back({.path = path});
  const std::filesystem::directory_entry entry(path);
  if (!entry.exists()) throw config::invalid(printable(path) + ": no such file or directory");
  if (entry.is_directory()) {
    found.from_directory = true;
    return add_directory(path, std::filesystem::canonical(path).filename(), found);
  }
  found.files.push_back({.path = path, .size = entry.is_regular_file() ? entry.file_size() : 0});
}

}  // namespace

upload_inputs list_inputs(const std::vector<std::string>& arguments) {
  if (std::ranges::count(arguments, "-") > 1) throw config::invalid("- can be given only once");
  upload_inputs found;
  try {
    // Two senders of one file would keep taking its upload from each other.
    std::set<std::string_view> seen;
    for (const auto& argument : arguments) {
      if (seen.insert(argument).second) add_argument(argument, found);
    }
  } catch (const std::filesystem::filesystem_error& problem) {
    throw config::invalid(printable(problem.path1().string()) + ": " + problem.code().message());
  }
  return found;
}

}  // namespace berth::cli
