#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace berth::cli {

struct upload_input {
  std::string path;
  /// Of a file found in a directory: its path from that directory's own name on.
  std::string relative_path;
  /// Zero for a stream.
  std::uint64_t size = 0;
};

struct upload_inputs {
  std::vector<upload_input> files;
  /// What a directory holds besides files and directories: sockets, devices, links to no file.
  std::vector<std::string> skipped;
  bool from_directory = false;
};

/// Expands directories, in the order of their names. Throws `config::invalid` for a path that
/// cannot be read, so that a mistake is found before anything is sent.
upload_inputs list_inputs(const std::vector<std::string>& arguments);

}  // namespace berth::cli
