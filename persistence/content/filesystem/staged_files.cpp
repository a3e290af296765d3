#include "persistence/content/filesystem/staged_files.hpp"

#include <algorithm>
#include <charconv>

namespace berth::on_disk {
namespace {

constexpr std::string_view assembly_suffix = "-whole";

/// A socket usually takes this much at once, so a slow client does not keep it in memory.
constexpr std::uint64_t max_read_ahead_bytes = std::uint64_t{32} << 10;

class file_reader final : public content_reader {
 public:
  file_reader(std::unique_ptr<open_file> file, std::uint64_t length)
      : file_(std::move(file)), length_(length) {}

  std::size_t read(std::uint64_t offset, std::span<char> buffer) override {
    const std::uint64_t left = length_ - std::min(offset, length_);
    buffer = buffer.first(std::min<std::uint64_t>(buffer.size(), left));
    if (file_->read(offset, buffer) != buffer.size())
      fail(errc::content_conflict, "The stored content is shorter than its record.");
    return buffer.size();
  }

  std::optional<int> descriptor() const override { return file_->descriptor(); }
  bool closes_at_once() const override { return file_->closes_at_once(); }

 private:
  std::unique_ptr<open_file> file_;
  std::uint64_t length_;
};

class memory_reader final : public content_reader {
 public:
  explicit memory_reader(std::string content) : content_(std::move(content)) {}

  std::size_t read(std::uint64_t offset, std::span<char> buffer) override {
    return offset < content_.size() ? content_.copy(buffer.data(), buffer.size(), offset) : 0;
  }

  std::optional<std::string_view> in_memory() const override { return content_; }
  bool closes_at_once() const override { return true; }

 private:
  std::string content_;
};

std::unique_ptr<open_file> open_to_read(open_directory& directory, const std::string& name,
                                        std::uint64_t length, bool may_be_longer) {
  std::unique_ptr<open_file> file = directory.open(name, open_mode::read);
  expect_length(file ? std::optional(file->status()) : std::nullopt, name, length, may_be_longer);
  return file;
}

}  // namespace

std::string segment_name(const upload_id& id, fencing_token token) {
  return id.text() + "." + std::to_string(number_of(token));
}

std::string assembly_name(const upload_id& id, fencing_token token) {
  return segment_name(id, token).append(assembly_suffix);
}

std::string source_name(const upload& row) {
  const source& made = source_of(row);
  return made.store_state.ends_with(assembly_suffix) ? assembly_name(row.id, made.token)
                                                     : segment_name(row.id, made.token);
}

std::optional<staged_name> parse_staged_name(std::string_view name) {
  const std::size_t dot = name.rfind('.');
  if (dot == std::string_view::npos) return std::nullopt;
  const std::optional<upload_id> id = upload_id::parse(name.substr(0, dot));
  std::uint64_t number = 0;
  std::from_chars(name.data() + dot + 1, name.data() + name.size(), number);
  const fencing_token token{number};
  if (!id || (name != segment_name(*id, token) && name != assembly_name(*id, token)))
    return std::nullopt;
  return staged_name{.id = *id, .token = token, .name = std::string(name)};
}

std::vector<std::string> recorded_names(const upload& row) {
  std::vector<std::string> names;
  names.reserve(row.staged.segments.size() + 1);
  for (const segment& each : row.staged.segments) names.push_back(segment_name(row.id, each.token));
  if (row.approved_source && row.approved_source->store_state.ends_with(assembly_suffix))
    names.push_back(source_name(row));
  return names;
}

std::vector<std::string> leftover_names(const upload& row) {
  std::vector<std::string> names = recorded_names(row);
  std::erase(names, source_name(row));
  // No row records the file of the first token if nothing was committed under that token.
  if (!row.staged.segments.empty() && row.staged.segments.front().token != creation_token)
    names.push_back(segment_name(row.id, creation_token));
  return names;
}

std::string modification_time(const file_status& status) {
  return std::to_string(status.modified_ns);
}

source describe_source(fencing_token token, bool assembled, const file_status& status) {
  return {.token = token,
          .length = status.size,
          .store_state = modification_time(status).append(assembled ? assembly_suffix : "")};
}

bool is_untouched(const source& made, const file_status& status) {
  return made == describe_source(made.token, made.store_state.ends_with(assembly_suffix), status);
}

file_status expect_length(const std::optional<file_status>& found, const std::string& name,
                          std::uint64_t length, bool may_be_longer) {
  if (!found) fail(errc::content_conflict, "The stored content is missing.", name);
  if (found->size < length || (found->size > length && !may_be_longer))
    fail(errc::content_conflict,
         "The stored content has " + std::to_string(found->size) + " bytes where " +
             std::to_string(length) + " are recorded.",
         name);
  return *found;
}

file_status expect_segments(open_directory& staging, const upload& row, bool in_use) {
  file_status last;
  for (const segment& each : row.staged.segments) {
    const std::string name = segment_name(row.id, each.token);
    last = expect_length(staging.status(name), name, each.length, each.sealed || in_use);
  }
  return last;
}

bool is_single_segment(const staging& staged) {
  return staged.segments.size() == 1 && !staged.segments.front().sealed;
}

content_ptr<content_reader> read_file(open_directory& directory, const std::string& name,
                                      std::uint64_t length, bool may_be_longer) {
  return make_content_ptr<file_reader>(open_to_read(directory, name, length, may_be_longer),
                                       length);
}

content_ptr<content_reader> read_file_ahead(open_directory& directory, const std::string& name,
                                            std::uint64_t length) {
  std::unique_ptr<open_file> file = open_to_read(directory, name, length, false);
  if (length <= max_read_ahead_bytes) {
    std::string content(length, '\0');
    if (file->read_if_cached(content)) return make_content_ptr<memory_reader>(std::move(content));
  }
  return make_content_ptr<file_reader>(std::move(file), length);
}

}  // namespace berth::on_disk
