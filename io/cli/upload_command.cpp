#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <future>
#include <iostream>
#include <nlohmann/json.hpp>

#include "base/encoding.hpp"
#include "base/result.hpp"
#include "base/text.hpp"
#include "config/values.hpp"
#include "io/cli/command.hpp"
#include "io/cli/transfer/actor_uploader.hpp"
#include "io/cli/transfer/inputs.hpp"
#include "io/cli/transfer/resume_journal.hpp"
#include "io/cli/transfer/retry_timer.hpp"
#include "io/cli/transfer/uploader.hpp"

namespace berth::cli {
namespace {

constexpr std::uint64_t most_upload_threads = 256;

struct upload_arguments {
  std::vector<std::string> paths;
  upload_plan plan{.retry_for = std::chrono::minutes{5}};
  std::uint64_t jobs = 32;
  std::string name;
  std::string type;
  std::optional<std::string> owner;
  std::vector<std::string> metadata;
  actor_access actors;
  bool follow_links = false;
  bool json = false;
  bool quiet = false;
};

upload_metadata common_metadata(const upload_arguments& given) {
  upload_metadata common;
  for (const auto& pair : given.metadata) {
    const auto equals = pair.find('=');
    if (equals == std::string::npos) {
      throw config::invalid("--meta: expected KEY=VALUE, not \"" + printable(pair) + '"');
    }
    common.set(pair.substr(0, equals), pair.substr(equals + 1));
  }
  if (!given.name.empty()) common.set("filename", given.name);
  if (!given.type.empty()) common.set("filetype", given.type);
  return common;
}

/// Returns text that identifies the command. A run resumes an earlier one that has the same text.
std::string fingerprint_of(const upload_arguments& given, const server_access& server) {
  auto text = server.files_url + '\0' + std::to_string(given.plan.parallel);
  if (given.owner) text += " for " + *given.owner;
  for (const auto& path : given.paths) {
    text += '\0';
    text += std::filesystem::absolute(path).lexically_normal().string();
  }
  return text;
}

/// Shares the files of one command among threads.
class upload_run {
 public:
  upload_run(const upload_arguments& given, const target& where)
      : given_(given),
        server_(locate_server(where)),
        actors_(connect_to_actors(server_, given.actors)),
        inputs_(list_inputs(given.paths, given.follow_links)),
        common_(common_metadata(given)),
        journal_(fingerprint_of(given, server_)),
        progress_(given.quiet) {}

  int run() {
    for (const auto& [path, reason] : inputs_.skipped)
      progress_.problem(printable(path) + ": skipped, since " + reason);
    std::uint64_t bytes = 0;
    for (const auto& input : inputs_.files) bytes += input.size;
    progress_.expect(bytes, inputs_.files.size());

    const auto threads =
        std::min({given_.jobs, most_upload_threads / given_.plan.parallel, inputs_.files.size()});
    std::vector<std::future<void>> workers(threads);
    for (auto& worker : workers) worker = std::async(std::launch::async, [this] { work(); });
    for (auto& worker : workers) worker.get();
    return conclude();
  }

 private:
  std::unique_ptr<uploader> make_uploader() {
    if (actors_) return make_actor_uploader(*actors_, server_, given_.plan, progress_);
    return make_tus_uploader(server_, given_.plan, progress_, journal_);
  }

  void work() {
    const auto sender = make_uploader();
    for (auto index = next_++; index < inputs_.files.size() && !abandoned_; index = next_++) {
      const auto& input = inputs_.files[index];
      const auto receipt = catch_failure([&] { return send(*sender, input); });
      progress_.add_file();
      if (receipt) {
        report_success(input, receipt.value());
      } else {
        report_failure(input, receipt.error());
      }
    }
  }

  upload_receipt send(uploader& sender, const upload_input& input) {
    local_file file(input.path, O_RDONLY);
    if (!input.confined_to.empty() && !lies_below(file.real_path(), input.confined_to))
      fail(errc::digest_mismatch, "not sent, since it has become a link out of the directory");
    upload_job job{
        .file = file, .seekable = input.path != "-" && file.is_regular(), .metadata = common_};
    if (input.path != "-" && !common_.get("filename")) {
      job.metadata.set("filename", std::filesystem::path(input.path).filename().string());
    }
    if (!input.relative_path.empty()) job.metadata.set("relativePath", input.relative_path);
    job.key = job.seekable
                  ? journal_.key_for(input.path + '\0' + file.identity() + job.metadata.encoded())
                  : resume_journal::single_use_key();
    return sender.upload(job);
  }

  void report_success(const upload_input& input, const upload_receipt& receipt) {
    ++succeeded_;
    if (given_.json) {
      const nlohmann::ordered_json line{{"path", input.path},
                                        {"url", receipt.url},
                                        {"size", receipt.size},
                                        {"sha256", to_hex(receipt.sha256)}};
      return progress_.result(line.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
    }
    const bool alone = given_.paths.size() == 1 && !inputs_.from_directory;
    progress_.result(printable(receipt.url) + (alone ? "" : '\t' + printable(input.path, 4096)));
  }

  void report_failure(const upload_input& input, const error& cause) {
    const int code = exit_code_of(cause.code);
    int none = exit_ok;
    first_code_.compare_exchange_strong(none, code);
    if (is_resumable_after(cause.code)) resumable_ = true;
    // Every other file would fail in the same way, so the command reports it once and stops.
    const bool general = code == exit_unavailable || code == exit_denied;
    if (general && abandoned_.exchange(true)) return;
    progress_.problem(printable(input.path) + ": " + cause.message);
  }

  int conclude() {
    const auto missing = inputs_.files.size() - succeeded_;
    if (!std::cout) fail(errc::internal, "cannot write the URLs to standard output");
    if (missing == 0 || (succeeded_ == 0 && !resumable_)) journal_.discard();
    if (missing > 0 && inputs_.files.size() > 1) {
      progress_.problem(std::to_string(missing) + " of " + std::to_string(inputs_.files.size()) +
                        " files are not uploaded; the same command again sends only those");
    }
    if (inputs_.files.empty()) progress_.note("there are no files to upload");
    return first_code_;
  }

  const upload_arguments& given_;
  server_access server_;
  std::shared_ptr<client::connection> actors_;
  upload_inputs inputs_;
  upload_metadata common_;
  resume_journal journal_;
  progress_bar progress_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<std::size_t> succeeded_ = 0;
  std::atomic<int> first_code_ = exit_ok;
  std::atomic<bool> abandoned_ = false;
  std::atomic<bool> resumable_ = false;
};

void expect_thread_count(const std::string& flag, std::uint64_t count) {
  if (count >= 1 && count <= most_upload_threads) return;
  throw config::invalid(flag + ": expected a number from 1 to " +
                        std::to_string(most_upload_threads));
}

/// Returns the name, or throws unless it can be sent unchanged in a header, which trims spaces.
std::string checked_owner(const std::string& name) {
  if (name.empty() || printable(name) != name || trim(name) != name)
    throw config::invalid("--owner: expected a name of printable text, with no space at its ends");
  return name;
}

void define_upload(command& upload) {
  auto& given = upload.keep<upload_arguments>();
  upload.argument("FILE", given.paths, "Files and directories. - is standard input.");
  upload.option("--parallel N", given.plan.parallel, "Send each large file as N parts at once.");
  upload.option("-j,--jobs N", given.jobs, "How many files travel at once.");
  upload.size_option("--chunk-size SIZE", given.plan.chunk_bytes, "The most bytes in one request.");
  upload.option("--retry-for TIME", given.plan.retry_for,
                "How long to go on trying without progress.");
  upload.option("--name NAME", given.name, "The file name to record, in place of the file's own.");
  upload.option("--type TYPE", given.type, "The media type to record, such as image/png.");
  upload.option("--meta KEY=VALUE", given.metadata, "More metadata. May be repeated.");
  upload.option("--owner NAME", given.owner, "The user, inside the tenant, who owns the uploads.");
  upload.flag("--follow-links", given.follow_links,
              "Also send the files and folders that a directory's symbolic links lead to.");
  upload.option("--actor-tls-dir DIR", given.actors.tls_dir,
                "The certificates for an actor:// server.");
  upload.flag("--actor-plain-loopback", given.actors.plain_loopback,
              "Speak to an actor:// server on loopback without TLS.");
  upload.flag("--json", given.json, "Print a JSON object for each file.");
  upload.flag("-q,--quiet", given.quiet, "Print only results and errors.");
  const auto& where = upload.client_options();
  upload.on_run([&] {
    expect_thread_count("--parallel", given.plan.parallel);
    expect_thread_count("--jobs", given.jobs);
    if (given.plan.chunk_bytes == 0)
      throw config::invalid("--chunk-size: expected at least 1 byte");
    if (given.owner) given.plan.owner = checked_owner(*given.owner);
    return upload_run(given, where).run();
  });
}

const registration upload_registration{"upload", "Upload files, resuming where a try left off",
                                       define_upload};

}  // namespace
}  // namespace berth::cli
