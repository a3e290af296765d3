#include "persistence/content/filesystem/layout.hpp"

#include <array>

#include "messages/error.hpp"

namespace berth::on_disk {
namespace {

constexpr const char* store_id_name = "store-id";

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

layout::layout(std::shared_ptr<file_system> disk, std::string root)
    : disk_(std::move(disk)), root_(std::move(root)) {
  while (root_.size() > 1 && root_.back() == '/') root_.pop_back();
}

directories& layout::open() {
  const std::scoped_lock lock(opening_);
  if (opened_) return *opened_;
  if (store_id().empty())
    fail(errc::wrong_store, "The storage is not there.", "no store id in " + root_);
  opened_ = std::make_unique<directories>(make_and_open(root_ + "/staging"),
                                          make_and_open(root_ + "/published"));
  return *opened_;
}

std::string layout::store_id() {
  const std::unique_ptr<open_directory> root = disk_->open(root_);
  const std::unique_ptr<open_file> file =
      root ? root->open(store_id_name, open_mode::read) : nullptr;
  if (!file) return {};
  std::array<char, 256> buffer{};
  const std::string_view text(buffer.data(), file->read(0, buffer));
  return std::string(text.substr(0, text.find_last_not_of(" \r\n") + 1));
}

void layout::adopt_store_id(const std::string& id) {
  make_and_open(root_ + "/staging");
  make_and_open(root_ + "/published");
  const std::unique_ptr<open_directory> root = make_and_open(root_);
  // Nodes that start together each write a draft of their own, so the id appears whole or not at
  // all.
  for (int attempt = 0; !root->status(store_id_name); ++attempt) {
    const std::string draft = std::string(store_id_name) + ".new" + std::to_string(attempt);
    const std::unique_ptr<open_file> file = root->create(draft);
    if (!file) continue;
    file->write(0, std::array{bytes::of(id + "\n")});
    file->sync();
    if (root->rename(draft, *root, store_id_name) != rename_outcome::renamed) root->remove(draft);
  }
  root->sync();
}

std::string layout::published_path(const std::string& name) const {
  return root_ + "/published/" + name;
}

std::unique_ptr<open_directory> layout::make_and_open(const std::string& path) {
  std::unique_ptr<open_directory> found = disk_->open(path);
  if (found) return found;
  disk_->make_directory(path);
  found = disk_->open(path);
  if (!found) fail(errc::unavailable, "The storage failed.", path + " vanished");
  return found;
}

}  // namespace berth::on_disk
