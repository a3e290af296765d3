#include "io/cli/transfer/actor_uploader.hpp"

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/result.hpp"
#include "berth/client.hpp"
#include "io/cli/transfer/retry_timer.hpp"

namespace berth::cli {
namespace {

error cause_of(const client::failure& thrown) {
  return {.code = errc_named(thrown.problem()).value_or(errc::internal),
          .message = printable(thrown.what())};
}

class actor_uploader final : public uploader {
 public:
  actor_uploader(client::connection& connection, std::string url, const upload_plan& plan,
                 progress_bar& progress)
      : connection_(connection), url_(std::move(url)), plan_(plan), progress_(progress) {}

  upload_receipt upload(const upload_job& job) override {
    const auto pairs = job.metadata.pairs();
    const remote::metadata_pairs metadata(pairs.begin(), pairs.end());
    try {
      // The files in /proc have content, but report a size of zero.
      const auto ready = job.seekable && job.file.size() > 0 ? upload_file(job, metadata)
                                                             : upload_stream(job, metadata);
      return {url_ + "/" + ready.id, ready.offset, from_hex(ready.sha256).value_or("")};
    } catch (const client::failure& thrown) {
      throw failure(cause_of(thrown));
    }
  }

 private:
  remote::status upload_file(const upload_job& job, const remote::metadata_pairs& metadata) {
    const auto identity = job.file.identity();
    std::string id;
    client::source content{.size = job.file.size()};
    content.read = [&](std::uint64_t offset, std::size_t size) {
      std::string chunk(size, '\0');
      job.file.read_at(offset, chunk);
      if (offset + size == content.size && job.file.identity() != identity) {
        discard(id);
        fail_as_changed(job.file);
      }
      return chunk;
    };
    std::uint64_t shown = 0;
    auto show = [&](const std::string& begun, std::uint64_t offset) {
      id = begun;
      progress_.add_bytes(static_cast<std::int64_t>(offset - std::exchange(shown, offset)));
    };
    // The upload that an earlier run began may have been rejected since. Then a new key is tried.
    for (int start = 0;; ++start) {
      try {
        return client::upload(connection_, content,
                              {.metadata = metadata,
                               .idempotency_key = job.key + std::to_string(start),
                               .patience = plan_.retry_for,
                               .on_progress = show,
                               .owner = plan_.owner});
      } catch (const client::failure& thrown) {
        if (thrown.code() != remote::fault::gone || !id.empty() || start == most_fresh_starts)
          throw;
      }
    }
  }

  remote::status upload_stream(const upload_job& job, const remote::metadata_pairs& metadata) {
    retry_timer retries(plan_.retry_for, progress_, printable(job.file.path()));
    const remote::create creation{
        .metadata = metadata, .idempotency_key = job.key, .with_lease = false};
    const auto id = with_retries(retries, [&](client::session& session) {
                      return session.create(creation, plan_.owner).upload;
                    }).id;
    bool is_at_end = false;
    auto outcome = catch_failure([&] { return send_stream(job.file, id, retries, is_at_end); });
    if (!outcome) give_up_stream(outcome.error(), is_at_end, url_ + "/" + id, [&] { discard(id); });
    return std::move(outcome).value();
  }

  /// Cancels the upload. Returns false if that fails, which leaves the upload to expire.
  bool discard(const std::string& id) try {
    client::session(connection_).call(remote::cancel{{{}, id}});
    return true;
  } catch (const client::failure&) {
    return false;
  }

  remote::status send_stream(local_file& stream, const std::string& id, retry_timer& retries,
                             bool& is_at_end) {
    constexpr std::size_t batch_bytes = 32 << 20;
    running_digest digest;
    for (std::uint64_t start = 0;; start += batch_bytes) {
      const auto batch = stream.read(batch_bytes);
      digest.update(batch);
      is_at_end = batch.size() < batch_bytes;
      const auto closing_digest = is_at_end ? to_hex(digest.value()) : "";
      auto sent = with_retries(retries, [&](client::session& session) {
        return send_batch(session, id, start, batch, closing_digest);
      });
      if (sent.sha256 != closing_digest)
        fail(errc::digest_mismatch, "the server holds other bytes in " + id);
      progress_.add_bytes(std::ssize(batch));
      if (is_at_end) return sent;
    }
  }

  /// Sends one batch, and finishes the upload if given a digest. It holds a lease only meanwhile,
  /// since a pipe may be silent for long.
  static remote::status send_batch(client::session& session, const std::string& id,
                                   std::uint64_t start, const std::string& batch,
                                   const std::string& digest) {
    const auto held = session.call(remote::take_over{{{}, id}});
    if (held.window == 0) return held.upload;
    if (held.upload.offset < start)
      fail(errc::content_conflict, "the server lost bytes that it had acknowledged");
    const remote::under_lease mine{{}, id, held.token};
    const auto step = std::min(held.window, remote::max_content_bytes);
    for (auto at = held.upload.offset - start; at < batch.size(); at += step)
      session.call(remote::append{mine, start + at, batch.substr(at, step)});
    return digest.empty() ? session.call(remote::release{mine})
                          : session.call(remote::finalize{mine, digest});
  }

  /// Repeats a step that fails with a transient error, each time in a new session.
  remote::status with_retries(retry_timer& retries,
                              const std::function<remote::status(client::session&)>& step) {
    for (retries.made_progress();;) {
      try {
        client::session session(connection_);
        return step(session);
      } catch (const client::failure& thrown) {
        retries.wait_or_throw(cause_of(thrown), true);
      }
    }
  }

  client::connection& connection_;
  std::string url_;
  upload_plan plan_;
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
  throw failure(cause_of(thrown));
}

std::unique_ptr<uploader> make_actor_uploader(client::connection& connection,
                                              const server_access& server, const upload_plan& plan,
                                              progress_bar& progress) {
  return std::make_unique<actor_uploader>(connection, server.url, plan, progress);
}

}  // namespace berth::cli
