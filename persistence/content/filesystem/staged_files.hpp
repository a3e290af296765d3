#pragma once

// What a row says about the files in the staging directory, and whether they agree.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "persistence/content/content_store.hpp"
#include "persistence/content/filesystem/file_system.hpp"
#include "persistence/content/record.hpp"

namespace berth::on_disk {

std::string segment_name(const upload_id& id, fencing_token token);
std::string assembly_name(const upload_id& id, fencing_token token);
std::string source_name(const upload& row);
/// Parses the name of a staged file. Returns nothing for a name that berth did not make.
std::optional<staged_name> parse_staged_name(std::string_view name);
/// The names of the row's segments and source.
std::vector<std::string> recorded_names(const upload& row);
/// The names that the publish of the row's source leaves behind.
std::vector<std::string> leftover_names(const upload& row);

/// `staging.store_state` holds the last segment's modification time as its writer left it. Once a
/// writer has found another time there, it holds this mark instead.
constexpr std::string_view modified_mark = "touched";
std::string modification_time(const file_status& status);

/// Makes a `source` whose `store_state` holds which name the file has, and its modification time.
source describe_source(fencing_token token, bool assembled, const file_status& status);
bool is_untouched(const source& made, const file_status& status);

/// Throws `content_conflict` unless the file has the length, or more where `may_be_longer`.
file_status expect_length(const std::optional<file_status>& found, const std::string& name,
                          std::uint64_t length, bool may_be_longer = false);
/// Checks each of the row's segments, and returns the status of the last. With `in_use`, a writer
/// may have gone on past the offset.
file_status expect_segments(open_directory& staging, const upload& row, bool in_use = false);
/// Whether the row has one segment that was never sealed.
bool is_single_segment(const staging& staged);

/// Reads the first `length` bytes of a file that passes `expect_length`.
content_ptr<content_reader> read_file(open_directory& directory, const std::string& name,
                                      std::uint64_t length, bool may_be_longer = false);
/// Like `read_file`, but a small file that is in the page cache is read and closed at once. An
/// event loop can then send it with its header in one call.
content_ptr<content_reader> read_file_ahead(open_directory& directory, const std::string& name,
                                            std::uint64_t length);

}  // namespace berth::on_disk
