#include "tests/support/simulated_disk.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"

namespace berth::testing {
namespace {

/// Whether `path` names an entry of the directory whose path, with a closing slash, is `prefix`.
bool is_directly_in(const std::string& prefix, const std::string& path) {
  return path.starts_with(prefix) && path.find('/', prefix.size()) == std::string::npos;
}

/// One call, from the interceptor's decision to the failure that a botched call ends in.
class intercepted_call {
 public:
  intercepted_call(const disk_interceptor& interceptor, disk_call call, const std::string& path)
      : call_(call), fate_(interceptor ? interceptor(call, path) : disk_fate::succeeds) {
    if (fate_ == disk_fate::refused) report();
  }

  bool is_botched() const { return fate_ == disk_fate::botched; }

  void report() const {
    if (fate_ != disk_fate::succeeds)
      fail(errc::unavailable, "The storage failed.", "simulated " + std::string(name_of(call_)));
  }

 private:
  disk_call call_;
  disk_fate fate_;
};

[[noreturn]] void fail_for_space() {
  fail(errc::no_space, "The storage is full.", "simulated");
}

}  // namespace

std::string_view name_of(disk_call call) {
  constexpr auto names = std::to_array<std::string_view>(
      {"create", "open", "status", "read", "write", "truncate", "sync", "rename", "move_to_trash",
       "remove", "sync_directory", "sync_file_system", "list", "space"});
  return names.at(static_cast<std::size_t>(call));
}

class simulated_disk::file : public open_file {
 public:
  file(simulated_disk& disk, disk_interceptor interceptor, const std::string& path, open_mode mode)
      : disk_(disk),
        interceptor_(std::move(interceptor)),
        path_(path),
        inode_(disk.cached_.at(path)),
        mode_(mode) {}

  void write(std::uint64_t offset, std::span<const bytes> chunks) override {
    const intercepted_call call = begin_change(disk_call::write);
    std::string data;
    for (const bytes& chunk : chunks) data += chunk.view;
    if (call.is_botched()) data.resize(disk_.torn_length(data.size()));
    const std::uint64_t limit = inode_->cached.size() + disk_.available();
    const bool overflows = offset + data.size() > limit;
    if (overflows) data.resize(limit - std::min(limit, offset));
    if (!data.empty()) disk_.change_content(*inode_, {.offset = offset, .data = std::move(data)});
    call.report();
    if (overflows) fail_for_space();
  }

  std::size_t read(std::uint64_t offset, std::span<char> buffer) override {
    begin(disk_call::read).report();
    const std::string& content = inode_->cached;
    return offset < content.size() ? content.copy(buffer.data(), buffer.size(), offset) : 0;
  }

  void truncate(std::uint64_t size) override {
    const intercepted_call call = begin_change(disk_call::truncate);
    disk_.change_content(*inode_, {.offset = size});
    call.report();
  }

  file_status status() override {
    begin(disk_call::status).report();
    return {.size = inode_->cached.size(), .modified_ns = inode_->modified_ns};
  }

  void sync() override {
    const intercepted_call call = begin(disk_call::sync);
    if (call.is_botched()) disk_.lose_unsynced_pages(*inode_);
    call.report();
    await_write_back(0, 0);
    sync_content(*inode_);
  }

  void await_write_back(std::uint64_t /*offset*/, std::uint64_t /*size*/) override {
    if (std::exchange(inode_->has_unreported_loss, false))
      fail(errc::unavailable, "The storage failed.", "simulated loss of pages");
  }

 private:
  intercepted_call begin(disk_call call) const { return {interceptor_, call, path_}; }

  intercepted_call begin_change(disk_call call) const {
    if (mode_ != open_mode::write) fail(errc::unavailable, "The storage failed.", "read-only file");
    return begin(call);
  }

  simulated_disk& disk_;
  disk_interceptor interceptor_;
  std::string path_;
  std::shared_ptr<inode> inode_;
  open_mode mode_;
};

class simulated_disk::directory : public open_directory {
 public:
  directory(simulated_disk& disk, disk_interceptor interceptor, const std::string& path)
      : disk_(disk), interceptor_(std::move(interceptor)), prefix_(path + "/") {}

  std::unique_ptr<open_file> create(const std::string& name) override {
    const std::string path = prefix_ + name;
    const intercepted_call call(interceptor_, disk_call::create, path);
    if (disk_.cached_.contains(path)) return nullptr;
    if (disk_.available() == 0) fail_for_space();
    disk_.change_names({.target = std::make_shared<inode>(inode{.modified_ns = ++disk_.clock_ns_}),
                        .added = path});
    call.report();
    return std::make_unique<file>(disk_, interceptor_, path, open_mode::write);
  }

  std::unique_ptr<open_file> open(const std::string& name, open_mode mode) override {
    const std::string path = prefix_ + name;
    intercepted_call(interceptor_, disk_call::open, path).report();
    if (!disk_.cached_.contains(path)) return nullptr;
    return std::make_unique<file>(disk_, interceptor_, path, mode);
  }

  std::optional<file_status> status(const std::string& name) override {
    const std::string path = prefix_ + name;
    intercepted_call(interceptor_, disk_call::status, path).report();
    const auto found = disk_.cached_.find(path);
    if (found == disk_.cached_.end()) return std::nullopt;
    return file_status{.size = found->second->cached.size(),
                       .modified_ns = found->second->modified_ns};
  }

  rename_outcome rename(const std::string& name, open_directory& target,
                        const std::string& new_name) override {
    const std::string from = prefix_ + name;
    const std::string to = static_cast<directory&>(target).prefix_ + new_name;
    const intercepted_call call(
        interceptor_, to.contains("/trash/") ? disk_call::move_to_trash : disk_call::rename, from);
    if (!disk_.cached_.contains(from)) return rename_outcome::no_source;
    if (disk_.cached_.contains(to)) return rename_outcome::name_taken;
    disk_.change_names({.target = disk_.cached_.at(from), .added = to, .removed = from});
    call.report();
    return rename_outcome::renamed;
  }

  bool remove(const std::string& name) override {
    const std::string path = prefix_ + name;
    const intercepted_call call(interceptor_, disk_call::remove, path);
    if (!disk_.cached_.contains(path)) return false;
    disk_.change_names({.target = disk_.cached_.at(path), .removed = path});
    call.report();
    return true;
  }

  void sync() override {
    intercepted_call(interceptor_, disk_call::sync_directory, prefix_).report();
    disk_.sync_names(prefix_);
  }

  void list(const std::function<bool(std::string_view name)>& visit) override {
    intercepted_call(interceptor_, disk_call::list, prefix_).report();
    for (const std::string& path : disk_.paths_in(prefix_))
      if (!visit(path.substr(prefix_.size()))) return;
  }

  bool syncs_with(const open_directory& /*other*/) const override { return true; }

  void sync_file_system() override {
    const intercepted_call call(interceptor_, disk_call::sync_file_system, prefix_);
    for (const auto& [path, target] : disk_.cached_) {
      if (!call.is_botched()) {
        sync_content(*target);
      } else if (!target->unsynced.empty()) {
        disk_.lose_unsynced_pages(*target);
        target->has_unreported_loss = true;
      }
    }
    call.report();
    disk_.durable_ = disk_.cached_;
    disk_.unsynced_.clear();
  }

  disk_space space() override {
    intercepted_call(interceptor_, disk_call::space, prefix_).report();
    return {.available = disk_.available(), .total = disk_.capacity_};
  }

 private:
  simulated_disk& disk_;
  disk_interceptor interceptor_;
  std::string prefix_;
};

class simulated_disk::mounted : public file_system {
 public:
  mounted(simulated_disk& disk, disk_interceptor interceptor)
      : disk_(disk), interceptor_(std::move(interceptor)) {}

  std::unique_ptr<open_directory> open(const std::string& path) override {
    const auto makes_it = [&](const std::string& made) { return made.starts_with(path + "/"); };
    if (std::ranges::none_of(disk_.directories_, makes_it)) return nullptr;
    return std::make_unique<directory>(disk_, interceptor_, path);
  }

  void make_directory(const std::string& path) override {
    disk_.directories_.push_back(path + "/");
  }

 private:
  simulated_disk& disk_;
  disk_interceptor interceptor_;
};

std::shared_ptr<file_system> simulated_disk::mount(disk_interceptor interceptor) {
  return std::make_shared<mounted>(*this, std::move(interceptor));
}

void simulated_disk::apply(const content_change& change, std::string& content) {
  const std::size_t end = change.offset + change.data.size();
  if (change.data.empty() || end > content.size()) content.resize(end);
  content.replace(change.offset, change.data.size(), change.data);
}

void simulated_disk::apply(const name_change& change, names& table) {
  if (!change.added.empty()) table[change.added] = change.target;
  const auto old = table.find(change.removed);
  if (old != table.end() && old->second == change.target) table.erase(old);
}

void simulated_disk::change_content(inode& target, content_change change) {
  apply(change, target.cached);
  target.modified_ns = ++clock_ns_;
  target.unsynced.push_back(std::move(change));
}

void simulated_disk::change_names(name_change change) {
  apply(change, cached_);
  unsynced_.push_back(std::move(change));
}

void simulated_disk::sync_content(inode& target) {
  for (const content_change& change : target.unsynced) apply(change, target.durable);
  target.unsynced.clear();
  target.synced_modified_ns = target.modified_ns;
}

void simulated_disk::lose_unsynced_pages(inode& target) {
  // The cache goes on showing the lost pages until it drops them, which may be at once.
  const bool evicted = random_.one_in(2);
  for (content_change& change : target.unsynced) {
    std::ranges::fill(change.data, '\0');
    if (evicted) apply(change, target.cached);
  }
}

void simulated_disk::sync_names(const std::string& prefix) {
  for (name_change& change : unsynced_) {
    // A power cut may leave a renamed file with both names, but never with neither.
    if (is_directly_in(prefix, change.removed)) {
      apply(change, durable_);
      change = {};
    } else if (is_directly_in(prefix, change.added)) {
      apply({.target = change.target, .added = change.added}, durable_);
      change.added.clear();
    }
  }
  std::erase_if(unsynced_,
                [](const name_change& each) { return each.added.empty() && each.removed.empty(); });
}

simulated_disk::inode simulated_disk::surviving(const inode& target, unsynced_work fate) {
  std::string content = target.durable;
  for (content_change change : target.unsynced) {
    if (fate == unsynced_work::dropped || (fate == unsynced_work::torn && random_.one_in(3)))
      continue;
    if (fate == unsynced_work::torn && !change.data.empty()) {
      const std::size_t written = std::max<std::size_t>(torn_length(change.data.size()), 1);
      const std::size_t size = random_.one_in(2) ? written : change.data.size();
      change.data.resize(written);
      change.data.resize(size);
    }
    apply(change, content);
  }
  const bool untouched = content == target.durable && fate != unsynced_work::kept;
  const std::int64_t modified_ns = untouched ? target.synced_modified_ns : target.modified_ns;
  return {.cached = content,
          .durable = content,
          .modified_ns = modified_ns,
          .synced_modified_ns = modified_ns};
}

void simulated_disk::cut_power(unsynced_work fate) {
  for (const name_change& change : unsynced_)
    if (fate == unsynced_work::kept || (fate == unsynced_work::torn && random_.one_in(2)))
      apply(change, durable_);
  unsynced_.clear();
  std::map<std::shared_ptr<inode>, std::shared_ptr<inode>> reloaded;
  for (auto& [path, target] : durable_) {
    std::shared_ptr<inode>& fresh = reloaded[target];
    if (!fresh) fresh = std::make_shared<inode>(surviving(*target, fate));
    target = fresh;
  }
  cached_ = durable_;
}

/// Half of the tears fall near the start, because a write to the journal is mostly padding.
std::size_t simulated_disk::torn_length(std::size_t size) {
  return random_.between(0, random_.one_in(2) ? size : std::min<std::size_t>(size, 48));
}

std::uint64_t simulated_disk::used() const {
  std::uint64_t sum = 0;
  for (const auto& [path, target] : cached_) sum += target->cached.size();
  return sum;
}

std::uint64_t simulated_disk::available() const {
  return capacity_ - std::min(capacity_, used());
}

std::map<std::string, std::string> simulated_disk::files() const {
  std::map<std::string, std::string> all;
  for (const auto& [path, target] : cached_) all.emplace(path, target->cached);
  return all;
}

std::vector<std::string> simulated_disk::paths_in(const std::string& folder) const {
  std::vector<std::string> paths;
  for (const auto& [path, target] : cached_)
    if (is_directly_in(folder, path)) paths.push_back(path);
  return paths;
}

const std::string* simulated_disk::visible(const std::string& path) const {
  const auto found = cached_.find(path);
  return found == cached_.end() ? nullptr : &found->second->cached;
}

const std::string* simulated_disk::durable(const std::string& path) const {
  const auto found = durable_.find(path);
  return found == durable_.end() ? nullptr : &found->second->durable;
}

void simulated_disk::overwrite(const std::string& path, const std::string& content) {
  std::shared_ptr<inode>& target = cached_[path];
  if (!target) target = std::make_shared<inode>();
  ++clock_ns_;
  *target = {.cached = content,
             .durable = content,
             .modified_ns = clock_ns_,
             .synced_modified_ns = clock_ns_};
  durable_[path] = target;
}

void simulated_disk::erase(const std::string& path) {
  cached_.erase(path);
  durable_.erase(path);
  std::erase_if(unsynced_, [&](const name_change& each) { return each.added == path; });
}

}  // namespace berth::testing
