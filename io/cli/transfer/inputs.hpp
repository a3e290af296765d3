#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace berth::cli {

struct upload_input {
  std::string path;
  /// For a file found in a directory, its path beginning with that directory's name.
  std::string relative_path;
  /// The file's size, or zero for a stream.
  std::uint64_t size = 0;
  /// The real path of the directory that the file must be in when it is opened, or empty.
  std::string confined_to;
};

struct skipped_input {
  std::string path;
  std::string reason;
};

struct upload_inputs {
  std::vector<upload_input> files;
  /// What a directory holds and is not sent: sockets, devices, and links that are not followed.
  std::vector<skipped_input> skipped;
  bool from_directory = false;
};

/// Lists the files to send, with directories expanded in order of name. Throws `config::invalid`
/// for a path that cannot be read, so that a mistake is found before anything is sent.
///
/// Without `follow_links`, a link in a directory is sent only if it leads to a file in that
/// directory. A link that is itself an argument is always followed.
upload_inputs list_inputs(const std::vector<std::string>& arguments, bool follow_links);

}  // namespace berth::cli
