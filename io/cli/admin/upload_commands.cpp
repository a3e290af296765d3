// `berth ls`, `berth show`, `berth rm` and `berth recovery`.

#include <iostream>

#include "io/cli/admin/output.hpp"

namespace berth::cli {
namespace {

table_row listed_upload(const nlohmann::json& upload) {
  return {text_cell(upload.at("id")), text_cell(upload.at("tenant")),     state_cell(upload),
          progress_cell(upload),      time_cell(upload.at("created_at")), name_cell(upload)};
}

table_row queued_upload(const nlohmann::json& upload) {
  const nlohmann::json& entry = upload.at("recovery");
  return {text_cell(upload.at("id")),
          text_cell(upload.at("tenant")),
          state_cell(upload),
          time_cell(entry.at("since")),
          text_cell(entry.at("attempts")),
          entry.at("parked") == true ? "yes" : "no",
          text_cell(entry.at("last_error"))};
}

void define_ls(command& ls) {
  auto& wanted = ls.keep<listing>();
  wanted = {.collection = "uploads", .items = "uploads", .limit = 0};
  wanted.query = {{"tenant", ""},       {"state", ""},          {"search", ""},
                  {"created_from", ""}, {"created_before", ""}, {"owner", ""}};
  ls.option("--tenant NAME", wanted.query[0].second, "Only this tenant's.");
  ls.option("--owner NAME", wanted.query[5].second, "Only this user's.");
  ls.option("--state STATE", wanted.query[1].second, "Only those in this state, such as READY.");
  ls.option("--search TEXT", wanted.query[2].second, "The start of an id, or a part of a name.");
  ls.option("--from TIME", wanted.query[3].second, "Created at or after this time or date.");
  ls.option("--before TIME", wanted.query[4].second, "Created before this time or date.");
  ls.option("--limit COUNT", wanted.limit, "Only the newest so many.");
  ls.on_run([&wanted, options = add_admin_options(ls)] {
    if (wanted.limit == 0) wanted.limit = UINT64_MAX;
    print_listing(options, {{"ID", "TENANT", "STATE", "SIZE", "CREATED", "NAME"}, listed_upload},
                  wanted);
    return exit_ok;
  });
}

/// A command that sends one request about one upload, and prints the upload.
void define_upload_request(command& owner, const admin_options& options, const char* method,
                           const char* collection, const char* action = "") {
  auto& id = owner.keep<std::string>();
  owner.argument("ID", id, "The upload's id or URL.");
  owner.on_run([&id, options, method, collection, action] {
    const std::string name = upload_id_in(id);
    print_upload(options, admin_client(options.where).send(method, collection, name, {}, action));
    return exit_ok;
  });
}

void define_show(command& show) {
  define_upload_request(show, add_admin_options(show), "GET", "uploads");
}

/// One upload's refusal does not stop the others.
int remove_uploads(const admin_options& options, std::vector<std::string> ids) {
  for (std::string& id : ids) id = upload_id_in(id);
  admin_client client(options.where);
  int code = exit_ok;
  nlohmann::json removed = nlohmann::json::array();
  for (const std::string& id : ids) {
    const auto outcome = catch_failure([&] { client.send("DELETE", "uploads", id); });
    if (outcome) {
      removed.push_back(id);
    } else {
      std::cerr << "berth: " << id << ": " << describe(outcome.error()) << '\n';
      code = exit_code_of(outcome.error().code);
    }
  }
  if (options.json) print_json(removed);
  if (client.is_direct() && !removed.empty())
    std::cerr << "berth: a server on this database frees the space, now or at its next start\n";
  return code;
}

void define_rm(command& rm) {
  auto& ids = rm.keep<std::vector<std::string>>();
  rm.argument("ID", ids, "The uploads' ids or URLs.");
  rm.on_run([&ids, options = add_admin_options(rm)] { return remove_uploads(options, ids); });
}

void define_recovery(command& recovery) {
  const admin_options options = add_admin_options(recovery);
  const auto list = [options] {
    print_listing(
        options,
        {{"ID", "TENANT", "STATE", "SINCE", "ATTEMPTS", "PARKED", "LAST ERROR"}, queued_upload},
        {.collection = "recovery", .items = "uploads"});
    return exit_ok;
  };
  recovery.on_run(list);
  recovery.subcommand("list", "List the queue, oldest first").on_run(list);
  define_upload_request(recovery.subcommand("show", "Show an entry, with its history"), options,
                        "GET", "recovery");
  define_upload_request(recovery.subcommand("retry", "Have recovery try again now"), options,
                        "POST", "recovery", "retry");
  define_upload_request(
      recovery.subcommand("abandon", "Give up: the upload is LOST, and its content is removed"),
      options, "POST", "recovery", "abandon");
}

const registration ls_command{"ls", "List uploads, newest first", define_ls};
const registration show_command{"show", "Show an upload, with its history", define_show};
const registration rm_command{"rm", "Cancel or delete uploads", define_rm};
const registration recovery_command{"recovery", "See and act on the recovery queue",
                                    define_recovery};

}  // namespace
}  // namespace berth::cli
