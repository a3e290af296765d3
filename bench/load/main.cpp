// Runs one workload against one server, and prints the figures as one line of JSON.

#include <sys/resource.h>

#include <CLI/CLI.hpp>
#include <boost/system/system_error.hpp>
#include <csignal>
#include <iostream>
#include <nlohmann/json.hpp>

#include "runs.hpp"

namespace berth::bench {
namespace {

void add_range(CLI::App& app, const std::string& name, std::uint64_t& low, std::uint64_t& high,
               const std::string& help) {
  auto store = [&low, &high](const std::vector<std::uint64_t>& ends) {
    std::tie(low, high) = std::minmax(ends.front(), ends.back());
  };
  app.add_option_function<std::vector<std::uint64_t>>(name, store, help)
      ->delimiter('-')
      ->expected(1, 2)
      ->check(CLI::PositiveNumber)
      ->transform(CLI::AsSizeValue(false));
}

void add_options(CLI::App& app, workload& work) {
  const std::map<std::string, operation> operations{{"upload", operation::upload},
                                                    {"download", operation::download},
                                                    {"trickle", operation::trickle}};
  const std::map<std::string, dialect> dialects{{"tus", dialect::tus},
                                                {"tus-with-upload", dialect::tus_with_upload},
                                                {"draft", dialect::draft},
                                                {"put", dialect::put},
                                                {"s3", dialect::s3}};
  auto positive = CLI::PositiveNumber;
  app.add_option("--url", work.url, "Where uploads are created: http://, https:// or actor://");
  app.add_option("--key", work.key, "An API key, a JWT, or ACCESS_KEY:SECRET_KEY for S3")
      ->envname("BERTH_KEY");
  app.add_option("--trust", work.trust, "The CA file of https://, or the certificates of actor://");
  app.add_option("--operation", work.what)->transform(CLI::CheckedTransformer(operations));
  app.add_option("--dialect", work.speaks)->transform(CLI::CheckedTransformer(dialects));
  app.add_option("--clients", work.clients, "Connections")->check(positive);
  add_range(app, "--size", work.min_size, work.max_size, "Of a file, such as 1GiB or 4KiB-32KiB");
  add_range(app, "--chunk", work.min_chunk, work.max_chunk, "Of a request; else the whole file");
  app.add_option("--count", work.count, "Start no more transfers than this")->check(positive);
  app.add_option("--seconds", work.seconds, "Start no transfer after this")->check(positive);
  app.add_option("--stock", work.stock, "Files that each client downloads in turn")
      ->check(positive);
  auto* parts = app.add_option("--parts", work.parts, "Concatenate so many")->check(positive);
  app.add_flag("--checksums", work.checksums, "Send each chunk's SHA-1")->excludes(parts);
  app.add_option("--copy-up-to", work.max_copied_bytes, "Send larger bodies with sendfile")
      ->transform(CLI::AsSizeValue(false));
  app.add_option("--check", work.checked, "Read back at most so many uploads");
  app.add_flag("--remove", work.remove, "Delete the uploads in the end");
  app.add_option("--seed", work.seed, "Decides sizes and content");
  app.add_option("--pid", work.pids, "A server process whose CPU and memory to measure");
}

void allow_many_connections() {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
  std::signal(SIGPIPE, SIG_IGN);
}

nlohmann::json measure(const workload& work) {
  if (work.url.empty()) throw std::runtime_error("Give --url or --limits.");
  allow_many_connections();
  corpus files(work);
  meter gauge(work);
  auto checked = work.url.starts_with("actor://") ? run_over_actors(work, files, gauge)
                                                  : run_over_http(work, files, gauge);
  auto figures = gauge.report();
  figures["checked"] = checked;
  return figures;
}

}  // namespace
}  // namespace berth::bench

int main(int argc, char** argv) try {
  CLI::App app{"Runs one workload against one upload server", "berth_load"};
  berth::bench::workload work;
  std::string limits;
  berth::bench::add_options(app, work);
  app.add_option("--limits", limits, "Instead, measure SHA-256 and the disk of this directory");
  CLI11_PARSE(app, argc, argv);
  std::cout << (limits.empty() ? berth::bench::measure(work)
                               : berth::bench::measure_limits(limits, work.max_size))
            << '\n';
  return 0;
} catch (const boost::system::system_error& thrown) {
  std::cerr << "berth_load: " << thrown.code().message() << '\n';
  return 1;
} catch (const std::exception& thrown) {
  std::cerr << "berth_load: " << thrown.what() << '\n';
  return 1;
}
