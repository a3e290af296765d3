#include "io/cli/transfer/inputs.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/encoding.hpp"
#include "config/values.hpp"
#include "io/cli/transfer/local_file.hpp"

namespace berth::cli {
namespace {

namespace fs = std::filesystem;

class directory_walk {
 public:
  directory_walk(const fs::path& directory, bool follow_links, upload_inputs& found)
      : root_(fs::canonical(directory)), follow_links_(follow_links), found_(found) {}

  void add_directory(const fs::path& directory, const fs::path& relative) {
    std::vector<fs::directory_entry> entries(fs::directory_iterator(directory), {});
    std::ranges::sort(entries);
    for (const auto& entry : entries) {
      const auto name = relative / entry.path().filename();
      if (auto reason = reason_to_skip(entry); !reason.empty()) {
        found_.skipped.push_back({entry.path(), std::move(reason)});
      } else if (entry.is_directory()) {
        add_directory(entry.path(), name);
      } else {
        found_.files.push_back({.path = entry.path(),
                                .relative_path = name,
                                .size = entry.file_size(),
                                .confined_to = follow_links_ ? "" : root_.string()});
      }
    }
  }

 private:
  /// Returns why the entry is not sent, or empty if it is.
  std::string reason_to_skip(const fs::directory_entry& entry) {
    std::error_code broken_link;
    if (!entry.is_regular_file(broken_link) && !entry.is_directory(broken_link))
      return "it is no file";
    if (!entry.is_symlink()) return {};
    const auto target = fs::canonical(entry.path());
    const bool is_inside = lies_below(target, root_);
    if (!is_inside && !follow_links_)
      return "it links to " + printable(target.string()) +
             ", outside the directory. Send it with --follow-links";
    if (!entry.is_directory()) return {};
    if (!follow_links_) return "it links to a folder that is sent under its own name";
    // Entering each linked folder once bounds the walk, however the links are tangled.
    if (lies_below(fs::canonical(entry.path().parent_path()), target) ||
        lies_below(root_, target) || !linked_folders_.insert(target).second)
      return "it links to a folder above it, or to one that another link has led to";
    return {};
  }

  fs::path root_;
  bool follow_links_;
  upload_inputs& found_;
  std::set<fs::path> linked_folders_;
};

void add_argument(const std::string& path, bool follow_links, upload_inputs& found) {
  if (path == "-") return found.files.push_back({.path = path});
  const std::filesystem::directory_entry entry(path);
  if (!entry.exists()) throw config::invalid(printable(path) + ": no such file or directory");
  if (entry.is_directory()) {
    found.from_directory = true;
    return directory_walk(path, follow_links, found)
        .add_directory(path, fs::canonical(path).filename());
  }
  found.files.push_back({.path = path, .size = entry.is_regular_file() ? entry.file_size() : 0});
}

}  // namespace

upload_inputs list_inputs(const std::vector<std::string>& arguments, bool follow_links) {
  if (std::ranges::count(arguments, "-") > 1) throw config::invalid("- can be given only once");
  upload_inputs found;
  try {
    // Two senders of one file would keep taking its upload from each other.
    std::set<std::string_view> seen;
    for (const auto& argument : arguments) {
      if (seen.insert(argument).second) add_argument(argument, follow_links, found);
    }
  } catch (const std::filesystem::filesystem_error& problem) {
    throw config::invalid(printable(problem.path1().string()) + ": " + problem.code().message());
  }
  return found;
}

}  // namespace berth::cli
