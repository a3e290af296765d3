#include "io/cli/transfer/resume_journal.hpp"

#include <fcntl.h>

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "base/digest.hpp"
#include "base/encoding.hpp"
#include "base/random.hpp"
#include "base/result.hpp"

namespace berth::cli {
namespace {

constexpr std::size_t journal_secret_bytes = 32;
constexpr std::size_t largest_journal_bytes = std::size_t{64} << 20;
constexpr std::chrono::days journal_lifetime{30};

std::filesystem::path journal_directory() {
  const char* state = std::getenv("XDG_STATE_HOME");
  if (state != nullptr && *state != 0) return std::filesystem::path(state) / "berth";
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home == 0) fail(errc::not_found, "there is no home directory");
  return std::filesystem::path(home) / ".local/state/berth";
}

void remove_old_journals(const std::filesystem::path& directory) {
  const auto oldest = std::filesystem::file_time_type::clock::now() - journal_lifetime;
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    std::error_code vanished;
    const auto written = entry.last_write_time(vanished);
    if (!vanished && entry.path().extension() == ".resume" && written < oldest) {
      std::filesystem::remove(entry.path(), vanished);
    }
  }
}

}  // namespace

resume_journal::resume_journal(const std::string& command)
    : secret_(random_secret(journal_secret_bytes)) {
  try {
    load_or_create(command);
  } catch (const std::exception&) {
    file_.reset();
  }
}

void resume_journal::load_or_create(const std::string& command) {
  const auto directory = journal_directory();
  std::filesystem::create_directories(directory);
  std::filesystem::permissions(directory, std::filesystem::perms::owner_all);
  remove_old_journals(directory);
  file_.emplace(directory / (to_hex(sha256(command)) + ".resume"), O_RDWR | O_CREAT | O_APPEND);
  if (!file_->try_lock()) return file_.reset();

  if (auto kept = file_->read(journal_secret_bytes); kept.size() == journal_secret_bytes) {
    secret_ = std::move(kept);
    std::istringstream records(file_->read(largest_journal_bytes));
    for (std::string key, url; records >> key >> url;) joined_earlier_[key] = url;
  } else {
    file_->truncate(0);
    file_->write(secret_);
  }
}

std::string resume_journal::key_for(const std::string& subject) const {
  return to_hex(hmac_sha256(secret_, subject));
}

std::string resume_journal::single_use_key() {
  return to_hex(random_secret(journal_secret_bytes));
}

void resume_journal::record_joined(const std::string& key, const std::string& url) {
  const std::scoped_lock lock(writing_);
  // A failure to write is ignored, since the upload has succeeded.
  if (file_) std::ignore = catch_failure([&] { file_->write(key + ' ' + url + '\n'); });
}

std::string resume_journal::joined_earlier(const std::string& key) const {
  const auto found = joined_earlier_.find(key);
  return found == joined_earlier_.end() ? "" : found->second;
}

void resume_journal::discard() {
  std::error_code ignored;
  if (file_) std::filesystem::remove(file_->path(), ignored);
}

}  // namespace berth::cli
