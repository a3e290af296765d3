#include "persistence/content/s3/part_writer.hpp"

#include <algorithm>
#include <utility>

#include "base/paired_hasher.hpp"
#include "persistence/content/s3/object_reader.hpp"

namespace berth::s3 {
namespace {

/// Once the tail has this many pieces, its last ones are merged. Requests of 160 KiB or more
/// fill a part before that.
constexpr std::size_t max_pieces = 32;
/// Parts grow to this size while there is memory to spare, since fewer parts cost S3 less work.
constexpr std::uint64_t large_part_bytes = std::uint64_t{16} << 20;

/// A part size that is large enough for the declared length to fit one run, as far as memory
/// allows.
std::uint64_t part_bytes_for(const upload& row, const part_pool& buffers) {
  const std::uint64_t wanted = std::clamp(row.length.value_or(row.offset) / 8'000,
                                          std::uint64_t{8} << 20, buffers.largest_part_bytes());
  return wanted - (wanted % part_pool::block_bytes);
}

/// How many buffered bytes may go into a part now. Enough for another part stays in the buffer, so
/// that the next flush need not make a tail, whose bytes are sent twice.
std::uint64_t surplus_of(std::uint64_t buffered) {
  const std::uint64_t surplus = buffered - std::min<std::uint64_t>(buffered, min_part_bytes);
  return surplus - (surplus % part_pool::block_bytes);
}

std::vector<std::string_view> joined(const part_buffer& first, const part_buffer& second) {
  std::vector<std::string_view> views = first.views();
  std::ranges::copy(second.views(), std::back_inserter(views));
  return views;
}

bool is_in_tail(const manifest& content, const piece& wanted) {
  return std::ranges::contains(content.tail, wanted.key, &piece::key);
}

}  // namespace

part_writer::part_writer(std::shared_ptr<backend> shared, const upload& row)
    : shared_(std::move(shared)),
      id_(row.id),
      token_(row.token),
      must_be_readable_(shared_->must_be_readable(row)),
      part_bytes_(part_bytes_for(row, shared_->buffers)),
      staged_(row.staged),
      flushed_(manifest_of(row)),
      buffer_(shared_->buffers) {
  // Close the last run if it is sealed, or if it is direct and checks must read the new bytes.
  if (!flushed_.runs.empty() &&
      (staged_.segments.back().sealed || (must_be_readable_ && flushed_.runs.back().is_direct())))
    flushed_.runs.back().next_part = last_written_part + 1;
  current_ = flushed_;
  window_.emplace(shared_->request_threads);
  expect_last_bytes();
}

void part_writer::expect_last_bytes() {
  if (!current_.runs.empty()) {
    const run& last = current_.runs.back();
    const int number = last.parts.back().second;
    const std::optional<part_list> found = shared_->objects.list_parts(last.upload, number, number);
    if (!found || !found->contains(number)) fail_missing(last.upload.key);
  }
  if (!current_.tail.empty())
    shared_->objects.expect_size(current_.tail.back().key, current_.tail.back().length);
}

void part_writer::begin_operation() {
  if (failed_) fail_storage("the writer of " + id_.text() + " is out of use");
  failed_ = true;
  // The writer is still in use, so its last flush was committed.
  if (flushed_.spent.empty()) return;
  shared_->remove_later(std::exchange(flushed_.spent, {}));
  current_.spent.clear();
}

void part_writer::write(std::span<const bytes> chunks) {
  begin_operation();
  // Hashing the part together with the upload's own digest costs almost nothing. Only bytes that
  // are sure to be in the next part are hashed.
  if (is_hash_waiting()) buffer_.hash_front(can_hash_ahead() ? surplus_of(buffer_.size()) : 0);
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
    if (!may_wait) send_buffered(false);
    const std::uint64_t surplus = surplus_of(buffer_.size());
    if (surplus >= part_bytes_ &&
        (surplus >= large_part_bytes || !shared_->buffers.has_spare_memory()))
      send_part(surplus, false);
  }
  failed_ = false;
}

void part_writer::undo() {
  buffer_.clear();
  window_.emplace(shared_->request_threads);
  for (const piece& each : current_.tail)
    if (!is_in_tail(flushed_, each)) shared_->remove_later({each.key});
  for (std::size_t i = flushed_.runs.size(); i < current_.runs.size(); ++i)
    shared_->abort_later(current_.runs[i].upload);
  // A part that was given up may still arrive, so its number stays used.
  if (!flushed_.runs.empty())
    flushed_.runs.back().next_part = current_.runs[flushed_.runs.size() - 1].next_part;
  current_ = flushed_;
  last_etag_.clear();
  failed_ = false;
}

flushed part_writer::flush(after_flush next) {
  begin_operation();
  const bool finishing = next == after_flush::finish;
  if (finishing && (has_open_run() || may_start_direct()) &&
      buffer_.size() + current_.tail_length() > 0)
    send_part(buffer_.size(), true);
  else
    send_buffered(true);
  window_->drain();
  flushed_ = current_;
  failed_ = false;

  // The row gets one segment for all the bytes, since the manifest says where they are.
  const fencing_token first = staged_.segments.empty() ? token_ : staged_.segments.front().token;
  staged_.segments = {{.token = first, .length = flushed_.length()}};
  staged_.store_state = to_store_state(flushed_);
  flushed made{.staged = staged_};
  if (!finishing || !flushed_.starts_direct() || last_etag_.empty()) return made;
  const run& only = flushed_.runs.front();
  if (only.length == flushed_.length() && only.parts.front().first == only.parts.back().second)
    made.whole = {.token = token_,
                  .length = only.length,
                  .store_state = to_store_state(publication{flushed_, only, last_etag_})};
  return made;
}

run& part_writer::open_run() {
  if (has_open_run()) return current_.runs.back();
  if (current_.runs.size() == max_runs)
    fail(errc::too_large, "The upload was broken off uncleanly too often. Start a new one.");
  const std::string key =
      may_start_direct() ? published_key(id_) : staged_key(id_, token_, ++serial_);
  return current_.runs.emplace_back(run{.upload = shared_->objects.create_multipart(key)});
}

void part_writer::send_buffered(bool on_this_thread) {
  if (buffer_.size() + current_.tail_length() >= min_part_bytes)
    send_part(buffer_.size(), on_this_thread);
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
  piece& added = current_.tail.emplace_back(staged_key(id_, token_, ++serial_));
  store_piece(*shared_, added, joined(*older, *fresh));
}

std::shared_ptr<part_buffer> part_writer::take_pieces(std::size_t count) {
  const std::span<const piece> taken = std::span(current_.tail).last(count);
  std::shared_ptr<part_buffer> content = read_back(shared_, taken);
  for (const piece& each : taken)
    if (is_in_tail(flushed_, each))
      current_.spent.push_back(each.key);
    else
      shared_->remove_later({each.key});
  current_.tail.resize(current_.tail.size() - count);
  return content;
}

}  // namespace berth::s3
