#include <future>
#include <map>
#include <mutex>

#include "base/encoding.hpp"
#include "io/cli/command.hpp"
#include "io/cli/import/importer.hpp"
#include "messages/principal.hpp"

namespace berth::cli {
namespace {

/// So many uploads are sent at once, which lets the server sync them together.
constexpr std::size_t import_threads = 16;

struct import_request {
  std::string directory;
  std::string tenant{anonymous_tenant};
  std::vector<std::string> other_roots;
};

class import_run {
 public:
  import_run(const import_request& request, server_access server)
      : request_(request),
        server_(std::move(server)),
        source_(request.directory, request.other_roots) {}

  int run() {
    std::vector<std::future<void>> workers(import_threads);
    for (std::future<void>& worker : workers)
      worker = std::async(std::launch::async, [this] { work(); });
    for (std::future<void>& worker : workers) worker.get();
    if (counts_.empty() && failed_ == 0)
      fail(errc::not_found, request_.directory + " has no .info files. Is it tusd's -upload-dir?");
    progress_.result("Imported " + std::to_string(counts_[import_outcome::finished]) +
                     " finished and " + std::to_string(counts_[import_outcome::unfinished]) +
                     " unfinished uploads; " + std::to_string(counts_[import_outcome::present]) +
                     " were there already, and " + std::to_string(failed_) + " failed.");
    return failed_ == 0 ? exit_ok : exit_failed;
  }

 private:
  void work() {
    http_client client(server_);
    while (const std::optional<std::string> name = next_name()) {
      const result<import_outcome> outcome = catch_failure(
          [&] { return import_upload(source_.read(*name), request_.tenant, client, progress_); });
      record(*name, outcome);
    }
  }

  std::optional<std::string> next_name() {
    const std::lock_guard lock(mutex_);
    return stopped_ ? std::nullopt : source_.next_name();
  }

  /// Counts one outcome. If the server is unreachable or denies access, it stops the whole import.
  void record(const std::string& name, const result<import_outcome>& outcome) {
    const std::lock_guard lock(mutex_);
    if (outcome) {
      ++counts_[outcome.value()];
      if (outcome.value() != import_outcome::present) progress_.add_file();
      return;
    }
    const int code = exit_code_of(outcome.error().code);
    if (code == exit_unavailable || code == exit_denied) {
      stopped_ = true;
      throw failure(outcome.error());
    }
    ++failed_;
    progress_.problem(printable(name + ": " + describe(outcome.error())));
  }

  const import_request& request_;
  server_access server_;
  progress_bar progress_{false};
  std::mutex mutex_;
  tusd_directory source_;
  std::map<import_outcome, std::uint64_t> counts_;
  std::uint64_t failed_ = 0;
  bool stopped_ = false;
};

void define_import(command& importing) {
  command& tusd =
      importing.subcommand("tusd", "Take over the uploads in tusd's directory, with their ids");
  auto& request = tusd.keep<import_request>();
  tusd.argument("DIR", request.directory, "tusd's -upload-dir, which is only read");
  tusd.option("--tenant NAME", request.tenant,
              "Who owns the uploads. Only those of anonymous, the default, resume without a key");
  tusd.option("--also-from DIR", request.other_roots,
              "Another directory in which a hook has placed data files");
  const target& where = tusd.client_options();
  tusd.on_run([&] {
    if (request.tenant.empty() || printable(request.tenant) != request.tenant)
      fail(errc::invalid_request, "--tenant needs a name of printable text.");
    return import_run(request, locate_server(where)).run();
  });
}

const registration import_command{"import", "Copy another server's uploads into the running server",
                                  define_import};

}  // namespace
}  // namespace berth::cli
