#include "persistence/content/filesystem/layout.hpp"

#include <array>

#include "persistence/content/record.hpp"

namespace berth::on_disk {
namespace {

constexpr const char* store_id_name = "store-id";
constexpr const char* last_change_name = "last-change";
/// The limit for the store id and the last-change note, so that each fits one sector of the disk.
constexpr std::size_t max_text_bytes = 512;

}  // namespace

void shared_directory::sync() {
  const std::scoped_lock lock(syncing_);
  try {
    names_->sync();
  } catch (const failure&) {
    ++failed_syncs_;
    throw;
  }
}

void shared_directory::expect_no_failed_sync_since(std::uint64_t count,
                                                   std::string_view name) const {
  if (failed_syncs_ != count) fail_storage("a failed sync covered the name " + std::string(name));
}

layout::layout(std::shared_ptr<file_system> disk, std::string root)
    : disk_(std::move(disk)), root_(std::move(root)) {
  while (root_.size() > 1 && root_.back() == '/') root_.pop_back();
}

directories& layout::open() {
  const std::scoped_lock lock(opening_);
  if (!opened_) {
    if (read_text(store_id_name).empty())
      fail(errc::wrong_store, "The storage is not there.", "no store id in " + root_);
    top_ = make_and_open(root_);
    opened_ = std::make_unique<directories>(make_and_open(root_ + "/staging"),
                                            make_and_open(root_ + "/published"));
  }
  if (misplaced_) {
    opened_->staging->expect_in_place();
    opened_->published->expect_in_place();
    misplaced_ = false;
  }
  return *opened_;
}

void layout::expect_in_place(const shared_directory& directory) {
  try {
    directory->expect_in_place();
  } catch (const failure&) {
    misplaced_ = true;
    throw;
  }
}

void layout::expect_in_place() {
  const auto& [staging, published] = open();
  expect_in_place(staging);
  expect_in_place(published);
}

std::string layout::store_id() {
  std::string id = read_text(store_id_name);
  std::unique_lock lock(opening_);
  const bool is_open = opened_ != nullptr;
  lock.unlock();
  if (is_open && !id.empty()) expect_in_place();
  return id;
}

std::string layout::read_last_change() const {
  return read_text(last_change_name);
}

void layout::write_last_change(const std::string& text) {
  open();
  std::unique_ptr<open_file> file = top_->open(last_change_name, open_mode::write);
  if (!file) {
    file = top_->create(last_change_name);
    last_change_is_new_ = true;
  }
  // Another thread or node has just made the file, and is writing a note that is just as recent.
  if (!file) return;
  // The padding keeps the length the same, so the write succeeds on a full disk.
  std::string padded = text;
  padded.resize(max_text_bytes, ' ');
  file->write(0, std::array{bytes::of(std::move(padded))});
  // `status` writes any bytes that were held back, so that they survive the end of this process.
  file->status();
}

void layout::sync_last_change() {
  open();
  const std::unique_ptr<open_file> file = top_->open(last_change_name, open_mode::write);
  if (!file) fail_storage("it could not be made in " + root_);
  file->sync();
  if (last_change_is_new_.exchange(false)) top_->sync();
}

std::string layout::read_text(const std::string& name) const {
  const std::unique_ptr<open_directory> root = disk_->open(root_);
  const std::unique_ptr<open_file> file = root ? root->open(name, open_mode::read) : nullptr;
  if (!file) return {};
  std::array<char, max_text_bytes> buffer{};
  const std::string_view text(buffer.data(), file->read(0, buffer));
  return std::string(text.substr(0, text.find_last_not_of(" \r\n") + 1));
}

void layout::adopt_store_id(const std::string& id) {
  make_and_open(root_ + "/staging");
  make_and_open(root_ + "/published");
  const std::unique_ptr<open_directory> root = make_and_open(root_);
  // Nodes that start together each write a temporary of their own, so the id appears whole or not
  // at all.
  for (int attempt = 0; !root->status(store_id_name); ++attempt) {
    const std::string temporary = std::string(store_id_name) + ".new" + std::to_string(attempt);
    const std::unique_ptr<open_file> file = root->create(temporary);
    if (!file) continue;
    file->write(0, std::array{bytes::of(id + "\n")});
    file->sync();
    if (root->rename(temporary, *root, store_id_name) != rename_outcome::renamed)
      root->remove(temporary);
  }
  root->sync();
}

std::unique_ptr<open_directory> layout::make_and_open(const std::string& path) {
  std::unique_ptr<open_directory> found = disk_->open(path);
  if (found) return found;
  disk_->make_directory(path);
  found = disk_->open(path);
  if (!found) fail_storage(path + " vanished");
  return found;
}

}  // namespace berth::on_disk
