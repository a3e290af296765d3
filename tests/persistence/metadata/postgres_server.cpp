#include "postgres_server.hpp"

#include <fcntl.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <stdexcept>
#include <thread>
#include <vector>

#include "base/result.hpp"
#include "persistence/metadata/open.hpp"
#include "persistence/metadata/values.hpp"

namespace berth::testing {
namespace {

std::string postgres_program(const std::string& name) {
  std::error_code absent;
  for (const auto& version : std::filesystem::directory_iterator("/usr/lib/postgresql", absent))
    if (exists(version.path() / "bin" / "initdb")) return version.path() / "bin" / name;
  throw std::runtime_error("These tests need Debian's package postgresql.");
}

/// PostgreSQL refuses to run as root.
const passwd& postgres_account() {
  const passwd* account = geteuid() == 0 ? getpwnam("postgres") : getpwuid(geteuid());
  if (account == nullptr) throw std::runtime_error("There is no account to run PostgreSQL.");
  return *account;
}

pid_t spawn_postgres(std::vector<std::string> words, const std::filesystem::path& directory) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const passwd& account = postgres_account();
  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("cannot fork");
  if (child > 0) return child;
  if (setgid(account.pw_gid) != 0 || setuid(account.pw_uid) != 0 || chdir(directory.c_str()) != 0)
    _exit(126);
  prctl(PR_SET_PDEATHSIG, SIGQUIT);
  const int log = ::open("log", O_WRONLY | O_CREAT | O_APPEND, 0600);
  if (log < 0) _exit(126);
  dup2(log, STDOUT_FILENO);
  dup2(log, STDERR_FILENO);
  execv(arguments.front(), arguments.data());
  _exit(127);
}

}  // namespace

metadata_scratch::metadata_scratch() {
  std::string name = std::filesystem::temp_directory_path() / "berth-metadata-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = name;
}

metadata_scratch::~metadata_scratch() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

postgres_server& postgres_server::shared() {
  static postgres_server server;
  return server;
}

postgres_server::postgres_server() {
  const passwd& account = postgres_account();
  int status = chown(directory_.path().c_str(), account.pw_uid, account.pw_gid);
  const pid_t initdb = spawn_postgres({postgres_program("initdb"), "-D", "data", "-U", "berth",
                                       "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"},
                                      directory_.path());
  if (status != 0 || waitpid(initdb, &status, 0) != initdb || status != 0)
    throw std::runtime_error("initdb failed");
  start();
}

postgres_server::~postgres_server() {
  crash();
}

std::string postgres_server::url() const {
  return "postgres://berth@/postgres?port=5432&host=" + directory_.path().string();
}

std::string postgres_server::fresh_url() {
  const std::string schema = "test_" + std::to_string(++schemas_);
  const std::string command = "CREATE SCHEMA " + schema;
  sql::open(url())->write([&](sql::connection& link) { link.run({command}); });
  return url() + "&options=-csearch_path%3D" + schema;
}

void postgres_server::crash() {
  if (process_ == 0) return;
  kill(process_, SIGQUIT);
  waitpid(process_, nullptr, 0);
  process_ = 0;
}

void postgres_server::start() {
  process_ = spawn_postgres(
      {postgres_program("postgres"), "-D", "data", "-p", "5432", "-k", directory_.path(),
       "--listen_addresses=", "--fsync=off", "--synchronous_commit=off", "--deadlock_timeout=50"},
      directory_.path());
  for (int attempt = 0; attempt < 6000; ++attempt) {
    if (catch_failure([&] { sql::open(url()); })) return;
    std::this_thread::sleep_for(duration{20});
  }
  throw std::runtime_error("PostgreSQL did not start");
}

}  // namespace berth::testing
