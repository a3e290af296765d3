#include "io/cli/transfer/actor_uploader.hpp"

#include "berth/client.hpp"
#include "messages/digest.hpp"
#include "messages/encoding.hpp"

namespace berth::cli {
namespace {

[[noreturn]] void fail_as(const client::failure& thrown) {
  auto code = errc::invalid_request;
  while (code != errc::internal && name_of(code) != thrown.problem())
    code = static_cast<errc>(static_cast<int>(code) + 1);
  fail(code, printable(thrown.what()));
}

class actor_uploader final : public uploader {
 public:
  actor_uploader(client::connection& connection, std::string url, duration patience,
                 progress_bar& progress)
      : connection_(connection), url_(std::move(url)), patience_(patience), progress_(progress) {}

  upload_receipt upload(const upload_job& job) override {
    const auto pairs = job.metadata.pairs();
    const remote::metadata_pairs metadata(pairs.begin(), pairs.end());
    try {
      const auto ready = job.seekable ? upload_file(job, metadata) : upload_stream(job, metadata);
      return {url_ + "/" + ready.id, ready.offset, from_hex(ready.sha256).value_or("")};
    } catch (const client::failure& thrown) {
      fail_as(thrown);
    }
  }

 private:
  remote::status upload_file(const upload_job& job, const remote::metadata_pairs& metadata) {
    constexpr int fresh_starts = 8;
    const auto identity = job.file.identity();
    client::source content{.size = job.file.size()};
    content.read = [&](std::uint64_t offset, std::size_t size) {
      std::string chunk(size, '\0');
      job.file.read_at(offset, chunk);
      if (offset + size == content.size && job.file.identity() != identity)
        fail_as_changed(job.file);
      return chunk;
    };
    std::uint64_t shown = 0;
    auto show = [&](const std::string&, std::uint64_t offset) {
      progress_.add_bytes(static_cast<std::int64_t>(offset - std::exchange(shown, offset)));
    };
    // What an earlier run began may have expired since.
    for (int start = 0;; ++start) {
      try {
        return client::upload(connection_, content,
                              {.metadata = metadata,
                               .idempotency_key = job.key + std::to_string(start),
                               .patience = patience_,
                               .on_progress = show});
      } catch (const client::failure& thrown) {
        if (thrown.code() != remote::fault::gone || start == fresh_starts) throw;
      }
    }
  }

  /// Holds a lease only while it has bytes to send, since a pipe may be silent for long.
  remote::status upload_stream(const upload_job& job, const remote::metadata_pairs& metadata) {
    constexpr std::size_t batch_bytes = 32 << 20;
    client::session talk(connection_);
    const auto id = talk.call(remote::create{.metadata = metadata, .with_lease = false}).upload.id;
    running_digest digest;
    for (std::uint64_t start = 0;; start += batch_bytes) {
      const auto batch = job.file.read(batch_bytes);
      digest.update(batch);
      const auto held = talk.call(remote::take_over{{{}, id}});
      const remote::under_lease mine{{}, id, held.token};
      const auto step = std::min(held.window, remote::max_content_bytes);
      if (step == 0) fail(errc::already_complete, "another client has finished the upload");
      for (std::size_t at = 0; at < batch.size(); at += step)
        talk.call(remote::append{mine, start + at, batch.substr(at, step)});
      progress_.add_bytes(static_cast<std::int64_t>(batch.size()));
      if (batch.size() < batch_bytes)
        return talk.call(remote::finalize{mine, to_hex(digest.value())});
      talk.call(remote::release{mine});
    }
  }

  client::connection& connection_;
  std::string url_;
  duration patience_;
  progress_bar& progress_;
};

}  // namespace

std::shared_ptr<client::connection> connect_to_actors(const server_access& server,
                                                      const actor_access& access) try {
  if (!server.url.starts_with("actor://")) return nullptr;
  if (access.tls_dir.empty() != access.plain_loopback)
    fail(errc::invalid_request, "actor:// needs either --actor-tls-dir or --actor-plain-loopback");
  return std::make_shared<client::connection>(
      client::options{server.url, server.key, access.tls_dir, access.plain_loopback});
} catch (const client::failure& thrown) {
  fail_as(thrown);
}

std::unique_ptr<uploader> make_actor_uploader(client::connection& connection,
                                              const server_access& server, const upload_plan& plan,
                                              progress_bar& progress) {
  return std::make_unique<actor_uploader>(connection, server.url, plan.retry_for, progress);
}

}  // namespace berth::cli
