#include "persistence/content/object/piece_cache.hpp"

namespace berth {
namespace {

/// What an entry is taken to cost beside its content.
constexpr std::uint64_t entry_bytes = 512;

}  // namespace

void piece_cache::keep(entry stored, std::span<const std::string_view> views) {
  std::uint64_t size = 0;
  for (const std::string_view each : views) size += each.size();
  if (size + entry_bytes > max_bytes_) return;
  const std::scoped_lock lock(mutex_);
  if (const auto old = by_key_.find(stored.key); old != by_key_.end()) extract(old->second);
  while (bytes_ + size + entry_bytes > max_bytes_) extract(entries_.begin());
  stored.content.reserve(size);
  for (const std::string_view each : views) stored.content += each;
  const auto place = entries_.insert(entries_.end(), std::move(stored));
  by_key_.emplace(place->key, place);
  bytes_ += size + entry_bytes;
}

std::optional<piece_cache::entry> piece_cache::take(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) return std::nullopt;
  return extract(found->second);
}

piece_cache::entry piece_cache::extract(std::list<entry>::iterator place) {
  by_key_.erase(place->key);
  bytes_ -= place->content.size() + entry_bytes;
  entry taken = std::move(*place);
  entries_.erase(place);
  return taken;
}

}  // namespace berth
