#include "persistence/content/filesystem/trash.hpp"

#include "base/digest.hpp"
#include "base/result.hpp"
#include "persistence/content/filesystem/staged_files.hpp"

namespace berth::on_disk {

std::size_t trash::bin_of(const upload_id& id) {
  return static_cast<unsigned char>(sha256(id.text()).front()) / 16;
}

std::string trash::path_of(std::size_t bin) {
  return std::string("trash/") + std::string_view("0123456789abcdef").at(bin);
}

std::unique_ptr<open_directory> trash::open(std::size_t bin) const {
  return files_.disk().open(files_.root() + "/" + path_of(bin));
}

void trash::remove(const upload_id& id, open_directory& from, std::span<const std::string> names) {
  const std::size_t number = bin_of(id);
  const std::scoped_lock lock(in_use_.at(number));
  std::unique_ptr<open_directory> bin = open(number);
  if (!bin) {
    // Nothing may be made in the place of a missing mount.
    files_.expect_in_place();
    (void)catch_failure(
        [&] { files_.disk().make_directory(files_.root() + "/" + path_of(number)); });
    bin = open(number);
  }
  for (const std::string& name : names) {
    // A published file gets the form of a staged name, so that a listing can tell its upload.
    const std::string binned = name == id.text() ? segment_name(id, fencing_token{}) : name;
    if (bin) {
      // This frees the name. It also waits, with no other lock, for another node's unlink here.
      bin->remove(binned);
      (void)catch_failure([&] { from.rename(name, *bin, binned); });
    }
    // The file is still here only if it could not be moved.
    from.remove(name);
    if (bin) bin->remove(binned);
  }
}

void trash::sync(std::size_t bin) {
  const std::scoped_lock lock(in_use_.at(bin));
  if (const std::unique_ptr<open_directory> found = open(bin)) found->sync();
}

std::vector<staged_name> trash::list() {
  std::vector<staged_name> left;
  for (std::size_t bin = 0; bin < in_use_.size(); ++bin) {
    const std::scoped_lock lock(in_use_[bin]);
    const std::unique_ptr<open_directory> found = open(bin);
    if (!found) continue;
    found->list([&](std::string_view name) {
      const std::optional<staged_name> parsed = parse_staged_name(name);
      if (parsed && bin_of(parsed->id) == bin)
        left.push_back({.id = parsed->id, .name = path_of(bin) + "/" + parsed->name});
      return true;
    });
  }
  return left;
}

bool trash::discard(const staged_name& name) {
  const std::size_t bin = bin_of(name.id);
  const std::string prefix = path_of(bin) + "/";
  if (!name.name.starts_with(prefix)) return false;
  const std::scoped_lock lock(in_use_.at(bin));
  if (const std::unique_ptr<open_directory> found = open(bin))
    found->remove(name.name.substr(prefix.size()));
  return true;
}

}  // namespace berth::on_disk
