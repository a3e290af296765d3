#include <algorithm>
#include <deque>
#include <future>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "io/cli/exit_code.hpp"
#include "io/cli/transfer/tus_upload.hpp"

namespace berth::cli {
namespace {

/// A file up to this size goes in one request, with its creation.
constexpr std::uint64_t one_request_bytes = std::uint64_t{4} << 20;
/// A stream cannot be read again, so it is held in chunks until they are acknowledged.
constexpr std::uint64_t stream_chunk_bytes = std::uint64_t{32} << 20;
/// So many bytes at the end of a file are held back, and sent with its digest.
constexpr std::uint64_t closing_bytes = std::uint64_t{64} << 10;

std::string metadata_line(const upload_job& job) {
  return "Upload-Metadata: " + job.metadata.encoded();
}

/// Reads `chunk`, which begins at `start` in the upload.
tus_upload::reader chunk_reader(std::string_view chunk, std::uint64_t start) {
  return [chunk, start](std::uint64_t offset, std::span<char> buffer) {
    if (offset < start)
      fail(errc::content_conflict, "the server lost bytes that it had acknowledged");
    chunk.copy(buffer.data(), buffer.size(), offset - start);
  };
}

/// Returns the receipt, or throws if the server states another digest. If an earlier run finished
/// the upload, the server has not compared it with this run's digest.
upload_receipt receipt_for(const tus_upload& sent, std::uint64_t size, std::string digest) {
  if (!sent.digest().empty() && sent.digest() != digest) {
    fail(errc::digest_mismatch, "the server holds other bytes at " + sent.location());
  }
  return {.url = sent.location(), .size = size, .sha256 = std::move(digest)};
}

class tus_uploader final : public uploader {
 public:
  tus_uploader(const server_access& server, const upload_plan& plan, progress_bar& progress,
               resume_journal& journal)
      : client_(server), plan_(plan), progress_(progress), journal_(journal) {}

  upload_receipt upload(const upload_job& job) override {
    const auto size = job.seekable ? job.file.size() : 0;
    if (size <= std::min(one_request_bytes, plan_.chunk_bytes)) return upload_stream(job);
    const auto parts = std::min(plan_.parallel, size / one_request_bytes);
    if (parts < 2) return upload_file(job, size);
    if (auto receipt = find_joined(job, size)) return std::move(*receipt);
    return upload_in_parts(job, size, parts);
  }

 private:
  tus_upload begin(http_client& client, const upload_job& job) {
    return {client, plan_, progress_, printable(job.file.path())};
  }

  upload_receipt upload_at_once(const upload_job& job, const std::string& content) {
    auto digest = sha256(content);
    auto sent = begin(client_, job);
    sent.open({length_line(content.size()), metadata_line(job), digest_line(digest)},
              to_hex(sha256(job.key + digest)), content);
    sent.send(content.size(), chunk_reader(content, 0));
    return receipt_for(sent, content.size(), std::move(digest));
  }

  upload_receipt upload_stream(const upload_job& job) {
    const auto chunk_bytes = std::min(stream_chunk_bytes, plan_.chunk_bytes);
    auto chunk = job.file.read(chunk_bytes);
    if (chunk.size() < chunk_bytes) return upload_at_once(job, chunk);

    auto sent = begin(client_, job);
    sent.open({"Upload-Defer-Length: 1", metadata_line(job)}, job.key);
    running_digest digest;
    digest.update(chunk);
    std::uint64_t start = 0;
    const auto outcome = catch_failure([&] {
      while (chunk.size() == chunk_bytes) {
        auto sending = std::async(std::launch::async, [&] {
          sent.send(start + chunk.size(), chunk_reader(chunk, start));
        });
        auto next = job.file.read(chunk_bytes);
        digest.update(next);
        sending.get();
        start += std::exchange(chunk, std::move(next)).size();
      }
      const auto size = start + chunk.size();
      sent.send(size, chunk_reader(chunk, start), {length_line(size), digest_line(digest.value())});
    });
    if (!outcome)
      give_up_stream(outcome.error(), chunk.size() < chunk_bytes, sent.location(),
                     [&] { sent.discard(); });
    return receipt_for(sent, start + chunk.size(), digest.value());
  }

  upload_receipt upload_file(const upload_job& job, std::uint64_t size) {
    const auto identity = job.file.identity();
    auto sent = begin(client_, job);
    sent.open({length_line(size), metadata_line(job)}, job.key);
    if (sent.offset() != 0 && sent.offset() != size)
      progress_.note(printable(job.file.path()) + ": resuming at byte " +
                     std::to_string(sent.offset()));
    auto digest = sent.send_and_hash(job.file, size, closing_bytes);
    if (job.file.identity() != identity) {
      sent.discard();
      fail_as_changed(job.file);
    }
    sent.send(size, file_reader(job.file), {digest_line(digest)});
    return receipt_for(sent, size, std::move(digest));
  }

  /// Finds the upload that an earlier run joined from parts, if the server still has it.
  std::optional<upload_receipt> find_joined(const upload_job& job, std::uint64_t size) {
    const auto url = journal_.joined_earlier(job.key);
    const auto id = upload_id::parse(url.substr(url.rfind('/') + 1));
    if (!id) return std::nullopt;
    auto joined = begin(client_, job);
    const auto found = catch_failure([&] { joined.resume(*id); });
    if (!found && exit_code_of(found.error().code) == exit_missing) return std::nullopt;
    found.value();
    auto receipt = receipt_for(joined, size, file_hasher(job.file, size).finish());
    receipt.url = url;
    return receipt;
  }

  upload_receipt upload_in_parts(const upload_job& job, std::uint64_t size, std::uint64_t count) {
    const auto identity = job.file.identity();
    const auto start_of = [&](std::uint64_t index) {
      return index == count ? size : index * (size / count);
    };
    std::deque<http_client> clients;
    std::deque<tus_upload> parts;
    auto joined = begin(client_, job);
    std::string digest;
    const auto outcome = catch_failure([&] {
      // All parts are created before any is sent, so a refusal wastes no transfer.
      std::string list = "Upload-Concat: final;";
      for (std::uint64_t index = 0; index < count; ++index) {
        auto& part = parts.emplace_back(begin(clients.emplace_back(client_.server()), job));
        part.open({length_line(start_of(index + 1) - start_of(index)), "Upload-Concat: partial"},
                  job.key + std::to_string(start_of(index)));
        list += (index > 0 ? " " : "") + part.location();
      }
      digest = send_parts(job.file, parts, start_of);
      if (job.file.identity() != identity) fail_as_changed(job.file);
      joined.join({list, metadata_line(job), digest_line(digest)});
      journal_.record_joined(job.key, joined.location());
    });
    // Parts count against the quota, and are worth keeping only for another try.
    if (outcome || !is_resumable_after(outcome.error().code)) {
      for (auto& part : parts) part.discard();
    }
    outcome.value();
    return receipt_for(joined, size, std::move(digest));
  }

  /// Sends all parts in parallel, and returns the whole file's raw SHA-256.
  static std::string send_parts(const local_file& file, std::deque<tus_upload>& parts,
                                const std::function<std::uint64_t(std::uint64_t)>& start_of) {
    file_hasher hasher(file, start_of(parts.size()));
    std::vector<std::future<void>> sending(parts.size());
    for (std::size_t index = 0; index < parts.size(); ++index) {
      hasher.allow(parts[index].offset());
      sending[index] = std::async(std::launch::async, [&, index] {
        parts[index].send(start_of(index + 1) - start_of(index),
                          file_reader(file, start_of(index), &hasher));
      });
    }
    for (auto& each : sending) each.get();
    return hasher.finish();
  }

  http_client client_;
  upload_plan plan_;
  progress_bar& progress_;
  resume_journal& journal_;
};

}  // namespace

std::unique_ptr<uploader> make_tus_uploader(const server_access& server, const upload_plan& plan,
                                            progress_bar& progress, resume_journal& journal) {
  return std::make_unique<tus_uploader>(server, plan, progress, journal);
}

}  // namespace berth::cli
