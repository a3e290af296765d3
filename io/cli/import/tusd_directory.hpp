#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "messages/ids.hpp"
#include "messages/metadata.hpp"

namespace berth::cli {

/// An upload as tusd's file store keeps it: a data file, and `ID.info` in JSON.
struct tusd_upload {
  upload_id id;
  /// Empty if the client has deferred the length.
  std::optional<std::uint64_t> length;
  upload_metadata metadata;
  bool is_part = false;
  /// The data file's path, with all links resolved.
  std::filesystem::path data;
  /// The data file's size. The offset in the `.info` file is stale.
  std::uint64_t offset = 0;
};

/// tusd's `-upload-dir`, or a copy of it. It is only read. Calls throw `failure`, naming the cause.
class tusd_directory {
 public:
  /// Data files may also lie below `other_roots`, where a hook has placed them.
  tusd_directory(const std::string& path, const std::vector<std::string>& other_roots);

  /// The name of the next `.info` file, relative and without that ending. Empty after the last.
  std::optional<std::string> next_name();
  /// Reads the upload with this name from its `.info` file. May be called from any thread.
  tusd_upload read(const std::string& name) const;

 private:
  void expect_inside(const std::filesystem::path& real, const std::string& what) const;
  std::filesystem::path find_data(const std::string& name, const std::filesystem::path& stated,
                                  const std::filesystem::path& stated_info) const;

  /// The directories that may hold data files. The first is tusd's own.
  std::vector<std::filesystem::path> roots_;
  std::filesystem::recursive_directory_iterator walk_;
};

}  // namespace berth::cli
