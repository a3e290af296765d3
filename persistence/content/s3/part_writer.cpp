#include "persistence/content/s3/part_writer.hpp"

#include <algorithm>
#include <utility>

#include "persistence/content/s3/object_reader.hpp"

namespace berth::s3 {
namespace {

/// Beyond so many, the tail's last pieces are merged.
constexpr std::size_t max_pieces = 12;
/// Fewer parts cost the server less, so they grow to this while memory is to spare.
constexpr std::uint64_t roomy_part_bytes = std::uint64_t{16} << 20;

/// Large enough for the declared length to fit one run, as far as memory allows.
std::uint64_t part_bytes_for(const upload& row, const buffer_pool& buffers) {
  const std::uint64_t wanted = std::clamp(row.length.value_or(row.offset) / 8'000,
                                          std::uint64_t{8} << 20, buffers.largest_part_bytes());
  return wanted - (wanted % buffer_pool::block_bytes);
}

/// What a buffer can spare for a part. Enough stays behind for another, so that a flush leaves no
/// tail to send twice.
std::uint64_t surplus_of(std::uint64_t buffered) {
  const std::uint64_t surplus = buffered - std::min<std::uint64_t>(buffered, min_part_bytes);
  return surplus - (surplus % buffer_pool::block_bytes);
}

std::vector<std::string_view> joined(const part_buffer& first, const part_buffer& second) {
  std::vector<std::string_view> views;
  first.add_views_to(views);
  second.add_views_to(views);
  return views;
}

bool is_in_tail(const manifest& content, const piece& wanted) {
  return std::ranges::find(content.tail, wanted.key, &piece::key) != content.tail.end();
}

}  // namespace

part_writer::part_writer(std::shared_ptr<backend> shared, const upload& row)
    : shared_(std::move(shared)),
      id_(row.id),
      token_(row.token),
      must_be_readable_(shared_->must_be_readable(row)),
      part_bytes_(part_bytes_for(row, shared_->buffers)),
      staged_(row.staged),
      settled_(manifest_of(row)),
      buffer_(shared_->buffers) {
  // Bytes that checks must read do not join a direct run.
  if (!settled_.runs.empty() &&
      (staged_.segments.back().sealed || (must_be_readable_ && settled_.runs.back().is_direct())))
    settled_.runs.back().next_part = last_written_part + 1;
  current_ = settled_;
  window_.emplace(*shared_);
  expect_last_bytes();
}

void part_writer::expect_last_bytes() {
  if (!current_.runs.empty()) {
    const run& last = current_.runs.back();
    const int number = last.parts.back().second;
    const std::optional<part_list> found = shared_->objects.list_parts(last.upload, number, number);
    if (!found || !found->contains(number)) fail_missing(last.upload.key);
  }
  if (!current_.tail.empty()) {
    const piece& last = current_.tail.back();
    if (shared_->objects.size_of(last.key) != last.length) fail_missing(last.key);
  }
}

void part_writer::begin_call() {
  if (failed_)
    fail(errc::unavailable, "The storage failed.",
         "the writer of " + id_.text() + " is out of use");
  failed_ = true;
  // The writer is still in use, so its last flush was committed.
  if (settled_.spent.empty()) return;
  for (std::string& key : std::exchange(settled_.spent, {})) shared_->remove_later(std::move(key));
  current_.spent.clear();
}

void part_writer::write_and_hash(std::span<const bytes> chunks, running_digest& digest) {
  // Only what is sure to be in the next part.
  const std::uint64_t ahead = can_hash_ahead() ? surplus_of(buffer_.size()) : 0;
  buffer_.hash_front_beside(ahead, digest, views_of(chunks));
  write(chunks);
}

void part_writer::write(std::span<const bytes> chunks) {
  begin_call();
  std::uint64_t left = 0;
  for (const bytes& chunk : chunks) left += chunk.view.size();
  std::string_view rest;
  while (left > 0) {
    std::size_t room = std::min<std::uint64_t>(left, part_buffer::max_reserve_bytes);
    const bool may_wait = buffer_.reserve(room);
    for (left -= room; room > 0;) {
      for (; rest.empty(); chunks = chunks.subspan(1)) rest = chunks.front().view;
      const std::string_view slice = rest.substr(0, room);
      buffer_.append(slice);
      rest.remove_prefix(slice.size());
      room -= slice.size();
    }
    if (!may_wait) flush(false);
    const std::uint64_t surplus = surplus_of(buffer_.size());
    if (surplus >= part_bytes_ && (surplus >= roomy_part_bytes || !shared_->buffers.is_roomy()))
      send_part(surplus, false);
  }
  failed_ = false;
}

bool part_writer::can_hash_ahead() const {
  return shared_->requests.signs_bodies() && current_.tail.empty();
}

void part_writer::undo() {
  buffer_.clear();
  window_.emplace(*shared_);
  for (const piece& each : current_.tail)
    if (!is_in_tail(settled_, each)) shared_->remove_later(each.key);
  for (std::size_t i = settled_.runs.size(); i < current_.runs.size(); ++i)
    (void)catch_failure([&] { shared_->objects.abort(current_.runs[i].upload); });
  // A part that was given up may still arrive, so its number stays used.
  if (!settled_.runs.empty())
    settled_.runs.back().next_part = current_.runs[settled_.runs.size() - 1].next_part;
  current_ = settled_;
  last_etag_.clear();
  failed_ = false;
}

flushed part_writer::flush(after_flush next) {
  begin_call();
  const bool finishing = next == after_flush::finish;
  if (finishing && (has_open_run() || may_start_direct()) &&
      buffer_.size() + current_.tail_length() > 0)
    send_part(buffer_.size(), true);
  else
    flush(true);
  window_->drain();
  settled_ = current_;
  failed_ = false;

  // One segment stands for all: the notes say where the bytes are.
  const fencing_token first = staged_.segments.empty() ? token_ : staged_.segments.front().token;
  staged_.segments = {{.token = first, .length = settled_.length()}};
  staged_.store_state = to_store_state(settled_);
  flushed made{.staged = staged_};
  if (!finishing || !settled_.starts_direct() || last_etag_.empty()) return made;
  const run& only = settled_.runs.front();
  if (only.length == settled_.length() && only.parts.front().first == only.parts.back().second)
    made.whole = {.token = token_,
                  .length = only.length,
                  .store_state = to_store_state(publication{settled_, only, last_etag_})};
  return made;
}

bool part_writer::has_open_run() const {
  return !current_.runs.empty() && current_.runs.back().is_open();
}

bool part_writer::may_start_direct() const {
  return current_.runs.empty() && !must_be_readable_;
}

run& part_writer::open_run() {
  if (has_open_run()) return current_.runs.back();
  if (current_.runs.size() == max_runs)
    fail(errc::too_large, "The upload was broken off uncleanly too often. Start a new one.");
  const std::string key = may_start_direct() ? public_key(id_) : staged_key(id_, token_, ++serial_);
  return current_.runs.emplace_back(run{.upload = shared_->objects.create_multipart(key)});
}

void part_writer::flush(bool settling_now) {
  if (buffer_.size() + current_.tail_length() >= min_part_bytes)
    send_part(buffer_.size(), settling_now);
  else if (buffer_.size() > 0)
    send_piece();
}

void part_writer::send_part(std::uint64_t size, bool on_this_thread) {
  const bool hashed_ahead = can_hash_ahead();
  const std::shared_ptr<part_buffer> fresh = buffer_.split_off(size);
  run& target = open_run();
  const std::shared_ptr<part_buffer> older = take_pieces(current_.tail.size());
  const int number = target.next_part++;
  target.add_part(number, older->size() + size);
  auto send = [&objects = shared_->objects, upload = target.upload, number, older, fresh,
               hashed_ahead] {
    return objects.upload_part(upload, number, joined(*older, *fresh),
                               hashed_ahead ? fresh->digest() : "");
  };
  if (on_this_thread)
    last_etag_ = send();
  else
    window_->launch(std::move(send));
}

void part_writer::send_piece() {
  const std::shared_ptr<part_buffer> fresh = buffer_.split_off(buffer_.size());
  // Merging only pieces of like size moves each byte a logarithmic number of times.
  const std::vector<piece>& tail = current_.tail;
  std::size_t count = 0;
  if (tail.size() >= max_pieces)
    for (std::uint64_t merged = fresh->size(); count < tail.size(); ++count) {
      const std::uint64_t length = tail[tail.size() - 1 - count].length;
      if (count > 0 && length > merged) break;
      merged += length;
    }
  const std::shared_ptr<part_buffer> older = take_pieces(count);
  const std::vector<std::string_view> views = joined(*older, *fresh);
  current_.tail.push_back({.key = staged_key(id_, token_, ++serial_),
                           .length = older->size() + fresh->size(),
                           .checksum = checksum_of(views)});
  shared_->objects.put(current_.tail.back().key, views);
}

std::shared_ptr<part_buffer> part_writer::take_pieces(std::size_t count) {
  const std::span<const piece> taken = std::span(current_.tail).last(count);
  std::shared_ptr<part_buffer> content = read_back(shared_, taken);
  for (const piece& each : taken)
    if (is_in_tail(settled_, each))
      current_.spent.push_back(each.key);
    else
      shared_->remove_later(each.key);
  current_.tail.resize(current_.tail.size() - count);
  return content;
}

}  // namespace berth::s3
