#include <fcntl.h>

#include <filesystem>

#include "base/encoding.hpp"
#include "base/result.hpp"
#include "config/values.hpp"
#include "io/cli/command.hpp"
#include "io/cli/transfer/downloader.hpp"
#include "io/server/announcement.hpp"

namespace berth::cli {
namespace {

struct download_arguments {
  std::string upload;
  std::string output = ".";
  duration retry_for = std::chrono::minutes{5};
  bool force = false;
  bool quiet = false;
};

/// Removes a URL's query, which is secret and differs between links to the same upload.
std::string without_query(const std::string& url) {
  return url.substr(0, url.find('?'));
}

/// Returns the uploader's file name without folders or leading dots, or else the URL's last part.
std::string safe_file_name(const std::string& suggested, const std::string& url) {
  for (const auto& candidate : {suggested, without_query(url)}) {
    auto name = printable(candidate.substr(candidate.find_last_of("/\\") + 1), 255);
    name.erase(0, name.find_first_not_of(".- "));
    if (!name.empty()) return name;
  }
  return "download";
}

class download_run {
 public:
  download_run(const download_arguments& given, const server_access& server)
      : given_(given),
        url_(upload_id::parse(given.upload) ? server.files_url + given.upload : given.upload),
        client_(server),
        progress_(given.quiet) {}

  void run() {
    const auto kind = std::filesystem::status(given_.output);
    if (given_.output == "-" || is_other(kind)) {
      local_file stream(given_.output, O_WRONLY);
      downloader(client_, progress_, given_.retry_for, stream).fetch(url_, [](const auto&) {});
    } else if (is_directory(kind) || given_.output.ends_with('/')) {
      save(given_.output, "");
    } else {
      // For a symbolic link, such as /dev/stdout, write to its target and keep the link.
      const auto file = std::filesystem::is_symlink(given_.output)
                            ? std::filesystem::weakly_canonical(given_.output)
                            : std::filesystem::path(given_.output);
      save(file.parent_path(), file);
    }
  }

 private:
  /// Downloads to a hidden file, and renames that once the content is whole and verified.
  void save(const std::filesystem::path& directory, std::filesystem::path destination) {
    const bool named_by_upload = destination.empty();
    const auto name = ".berth-" + to_hex(sha256(without_query(url_))).substr(0, 16) + ".part";
    local_file part(directory / name, O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW);
    if (!part.try_lock()) fail(errc::lease_held, "another berth is downloading this upload here");

    const auto outcome = catch_failure([&] {
      downloader transfer(client_, progress_, given_.retry_for, part);
      transfer.resume();
      transfer.fetch(url_, [&](const std::string& suggested) {
        if (!destination.empty()) return;
        destination = directory / safe_file_name(suggested, url_);
        expect_vacant(destination);
      });
    });
    if (!outcome && (outcome.is(errc::digest_mismatch) || part.size() == 0)) {
      std::filesystem::remove(part.path());
    }
    outcome.value();
    part.sync();
    if (named_by_upload) expect_vacant(destination);
    std::filesystem::rename(part.path(), destination);
    progress_.result(destination.lexically_normal());
  }

  void expect_vacant(const std::filesystem::path& path) const {
    if (!given_.force && exists(std::filesystem::symlink_status(path))) {
      fail(errc::duplicate,
           path.lexically_normal().string() + " exists; give --force, or a name with -o");
    }
  }

  const download_arguments& given_;
  std::string url_;
  http_client client_;
  progress_bar progress_;
};

void define_download(command& download) {
  auto& given = download.keep<download_arguments>();
  download.argument("UPLOAD", given.upload, "The upload's URL or id, or a download link.");
  download.option("-o,--output PATH", given.output,
                  "A file, a directory, or - for standard output.");
  download.option("--retry-for TIME", given.retry_for,
                  "How long to go on trying without progress.");
  download.flag("-f,--force", given.force, "Replace a file that has the upload's name.");
  download.flag("-q,--quiet", given.quiet, "Print only results and errors.");
  const auto& where = download.client_options();
  download.on_run([&] {
    auto chosen = where;
    if (!upload_id::parse(given.upload)) {
      const auto origin = origin_of(given.upload);
      if (origin.empty())
        throw config::invalid(printable(given.upload) + " is neither a URL nor an upload's id");
      if (chosen.server.empty()) {
        // Anyone may send a link, so its host gets no key that was meant for the local server.
        const auto local = server::find_running_server(where.local.data_dir);
        if (where.key_is_ambient && !(local && origin_of(local->url) == origin)) chosen.key.clear();
        chosen.server = origin;
      }
    }
    download_run(given, locate_server(chosen)).run();
    return exit_ok;
  });
}

const registration download_command{"download", "Download an upload, and verify its digest",
                                    define_download};

}  // namespace
}  // namespace berth::cli
