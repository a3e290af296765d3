#include <openssl/evp.h>
#include <openssl/rand.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <memory>
#include <thread>

#include "berth/client.hpp"

namespace berth::client {
namespace {

using remote::fault;

/// Small enough to stay in the cache while CAF copies it. Chunks that end on multiples of it reach
/// the server's disk the fastest.
constexpr std::uint64_t chunk_bytes = 256 << 10;

template <std::size_t Size>
std::string hex_of(const std::array<std::uint8_t, Size>& raw) {
  std::string text;
  for (auto byte : raw) text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
  return text;
}

std::string random_key() {
  std::array<std::uint8_t, 16> raw{};
  if (RAND_bytes(raw.data(), raw.size()) != 1)
    throw failure(fault::internal, "internal", "There are no random numbers.");
  return hex_of(raw);
}

std::string read_exactly(const source& content, std::uint64_t offset, std::size_t size) {
  auto chunk = content.read(offset, size);
  if (chunk.size() != size)
    throw failure(fault::invalid_request, "length-mismatch",
                  "The source gave " + std::to_string(chunk.size()) + " bytes when asked for " +
                      std::to_string(size) + ".");
  return chunk;
}

/// The SHA-256 of a source, from the chunks that are sent anyway and from reading the rest.
class source_digest {
 public:
  explicit source_digest(const source& content) : content_(content) {
    EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr);
  }

  /// Hashes the source up to the end of this chunk, skipping the bytes that are hashed already.
  void add(std::uint64_t offset, std::string_view chunk) {
    read_up_to(offset);
    chunk.remove_prefix(std::min<std::size_t>(hashed_ - offset, chunk.size()));
    update(chunk);
  }

  const std::string& hex() {
    if (!hex_.empty()) return hex_;
    read_up_to(content_.size);
    std::array<std::uint8_t, 32> raw{};
    EVP_DigestFinal_ex(context_.get(), raw.data(), nullptr);
    return hex_ = hex_of(raw);
  }

  /// Hashes at most 64 MiB more of the source, and returns whether it has reached `offset`.
  bool read_towards(std::uint64_t offset) {
    read_up_to(std::min(offset, hashed_ + (64 << 20)));
    return hashed_ >= offset;
  }

 private:
  void read_up_to(std::uint64_t offset) {
    while (hashed_ < offset)
      update(read_exactly(content_, hashed_, std::min(chunk_bytes, offset - hashed_)));
  }

  void update(std::string_view chunk) {
    if (chunk.empty()) return;
    EVP_DigestUpdate(context_.get(), chunk.data(), chunk.size());
    hashed_ += chunk.size();
  }

  const source& content_;
  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
  std::uint64_t hashed_ = 0;
  std::string hex_;
};

class resumable_upload {
 public:
  resumable_upload(connection& server, const source& content, upload_options settings)
      : server_(server), content_(content), settings_(std::move(settings)), id_(settings_.resume) {
    if (settings_.idempotency_key.empty()) settings_.idempotency_key = random_key();
  }

  remote::status run() {
    constexpr std::chrono::milliseconds longest_pause{2000};
    for (std::chrono::milliseconds pause{50};; pause = std::min(pause * 2, longest_pause)) {
      try {
        auto talk = server_.borrow_session();
        auto finished = attempt(*talk);
        server_.give_back(std::move(talk));
        return confirmed(std::move(finished));
      } catch (const failure& thrown) {
        bool undecided =
            thrown.code() == fault::verifying || thrown.code() == fault::ambiguous_completion;
        if (!undecided && thrown.code() != fault::unavailable) throw;
        if (clock::now() - progressed_ >= settings_.patience) {
          if (!undecided || id_.empty()) throw;
          throw failure(thrown.code(), thrown.problem(),
                        thrown.what() + (" Its id is " + id_ + "."));
        }
      }
      std::this_thread::sleep_for(pause);
    }
  }

 private:
  using clock = std::chrono::steady_clock;

  remote::status attempt(session& talk) {
    auto held = open(talk);
    if (held.window == 0) return held.upload;
    // Hashing a long prefix takes time, so the lease is renewed meanwhile.
    while (settings_.check_digest && !digest_.read_towards(held.upload.offset))
      talk.call(remote::renew{{{}, id_, held.token}});
    send_rest(talk, held);
    return talk.call(
        remote::finalize{{{}, id_, held.token}, settings_.check_digest ? digest_.hex() : ""});
  }

  remote::lease open(session& talk) {
    remote::lease held;
    if (id_.empty()) {
      held = talk.create({.length = content_.size,
                          .metadata = settings_.metadata,
                          .idempotency_key = settings_.idempotency_key},
                         settings_.owner);
      id_ = held.upload.id;
    }
    if (held.window == 0) held = talk.call(remote::take_over{{{}, id_}});
    if (held.upload.offset > content_.size ||
        (held.upload.length && *held.upload.length != content_.size))
      throw failure(fault::invalid_request, "length-mismatch",
                    "Upload " + id_ + " has another length than the source.");
    report(held.upload.offset);
    return held;
  }

  void send_rest(session& talk, const remote::lease& held) {
    auto credited = held.upload.offset;
    for (auto sent = credited; sent < content_.size;) {
      auto size = std::min({chunk_bytes - (sent % chunk_bytes), held.window, content_.size - sent});
      while (sent + size - credited > held.window) {
        credited = std::max(credited, talk.receive<remote::credit>().offset);
        report(credited);
      }
      auto chunk = read_exactly(content_, sent, size);
      if (settings_.check_digest) digest_.add(sent, chunk);
      talk.send(remote::append{{{}, id_, held.token}, sent, std::move(chunk)});
      sent += size;
    }
  }

  void report(std::uint64_t offset) {
    if (offset > furthest_) progressed_ = clock::now();
    furthest_ = std::max(furthest_, offset);
    if (settings_.on_progress) settings_.on_progress(id_, offset);
  }

  /// Returns the status, or throws if its digest is not the source's. If an earlier attempt
  /// completed the upload, the server was never told that digest.
  remote::status confirmed(remote::status finished) {
    if (settings_.check_digest && finished.sha256 != digest_.hex())
      throw failure(fault::rejected, "digest-mismatch",
                    "Upload " + id_ + " has other content than the source.");
    report(finished.offset);
    return finished;
  }

  connection& server_;
  const source& content_;
  upload_options settings_;
  std::string id_;
  source_digest digest_{content_};
  std::uint64_t furthest_ = 0;
  clock::time_point progressed_ = clock::now();
};

}  // namespace

remote::status upload(connection& server, const source& content, upload_options settings) {
  return resumable_upload(server, content, std::move(settings)).run();
}

remote::status upload(connection& server, const std::filesystem::path& file,
                      upload_options settings) {
  auto unreadable = [&](const std::string& why) {
    return failure(fault::invalid_request, "invalid-request",
                   "Cannot read " + file.string() + ": " + why + ".");
  };
  std::error_code problem;
  auto size = std::filesystem::file_size(file, problem);
  if (problem) throw unreadable(problem.message());
  auto written = std::filesystem::last_write_time(file, problem);
  std::ifstream input(file, std::ios::binary);
  if (!input) throw unreadable(std::generic_category().message(errno));
  auto read = [&](std::uint64_t offset, std::size_t wanted) {
    std::string chunk(wanted, '\0');
    input.seekg(static_cast<std::streamoff>(offset));
    if (!input.read(chunk.data(), static_cast<std::streamsize>(wanted)))
      throw unreadable("it ends early");
    // Holding back the last bytes keeps a mixture of two versions from being published.
    if (offset + wanted == size && std::filesystem::last_write_time(file, problem) != written)
      throw unreadable("it has changed since the upload began");
    return chunk;
  };
  settings.metadata.emplace("filename", file.filename());
  return upload(server, source{size, read}, std::move(settings));
}

}  // namespace berth::client
