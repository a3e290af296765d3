#include <iostream>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "config/values.hpp"
#include "io/cli/admin/output.hpp"

namespace berth::cli {
namespace {

/// The id in what a user gave, which is the id itself or the upload's URL.
std::string upload_id_in(std::string_view given) {
  std::string_view text = trim(given);
  if (text.contains("://")) {
    text = text.substr(0, text.find('?'));
    text.remove_prefix(text.rfind('/') + 1);
  }
  if (!upload_id::parse(text))
    throw config::invalid('"' + printable(text, 140) + "\" is not an upload's id or URL");
  return std::string(text);
}

table_row upload_row(const nlohmann::json& upload) {
  return {text_cell(upload.at("id")), text_cell(upload.at("tenant")),     state_cell(upload),
          progress_cell(upload),      time_cell(upload.at("created_at")), name_cell(upload)};
}

table_row recovery_row(const nlohmann::json& upload) {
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
  auto& wanted = ls.keep<admin::list_uploads>();
  auto& limit = ls.keep<std::uint64_t>();
  ls.option("--tenant NAME", wanted.tenant, "Only this tenant's.");
  ls.option("--owner NAME", wanted.owner, "Only this user's.");
  ls.option("--state STATE", wanted.state, "Only those in this state, such as READY.");
  ls.option("--search TEXT", wanted.search, "The start of an id, or a part of a name.");
  ls.option("--from TIME", wanted.created_from, "Created at or after this time or date.");
  ls.option("--before TIME", wanted.created_before, "Created before this time or date.");
  ls.option("--limit COUNT", limit, "Only the newest so many.");
  ls.on_run([&wanted, &limit, options = add_admin_options(ls)] {
    print_listing(options, {{"ID", "TENANT", "STATE", "SIZE", "CREATED", "NAME"}, upload_row},
                  "uploads", wanted, limit == 0 ? UINT64_MAX : limit);
    return exit_ok;
  });
}

/// Defines a command that runs an operation on one upload, and prints the upload.
template <class Operation>
void define_upload_command(command& owner, const admin_options& options) {
  auto& id = owner.keep<std::string>();
  owner.argument("ID", id, "The upload's id or URL.");
  owner.on_run([&id, options] {
    const Operation operation{{upload_id_in(id)}};
    print_upload(options, admin_client(options.where).run(operation));
    return exit_ok;
  });
}

void define_show(command& show) {
  define_upload_command<admin::show_upload>(show, add_admin_options(show));
}

/// Removes each upload, even if another one fails, and returns the exit code.
int remove_uploads(const admin_options& options, std::vector<std::string> ids) {
  for (std::string& id : ids) id = upload_id_in(id);
  admin_client client(options.where);
  int code = exit_ok;
  nlohmann::json removed = nlohmann::json::array();
  for (const std::string& id : ids) {
    const auto outcome = catch_failure([&] { client.run(admin::delete_upload{{id}}); });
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
        {{"ID", "TENANT", "STATE", "SINCE", "ATTEMPTS", "PARKED", "LAST ERROR"}, recovery_row},
        "uploads", admin::list_recovery{});
    return exit_ok;
  };
  recovery.on_run(list);
  recovery.subcommand("list", "List the queue, oldest first").on_run(list);
  define_upload_command<admin::show_recovery>(
      recovery.subcommand("show", "Show an entry, with its history"), options);
  define_upload_command<admin::retry_recovery>(
      recovery.subcommand("retry", "Have recovery try again now"), options);
  define_upload_command<admin::abandon_recovery>(
      recovery.subcommand("abandon", "Give up: the upload is LOST, and its content is removed"),
      options);
}

const registration ls_command{"ls", "List uploads, newest first", define_ls};
const registration show_command{"show", "Show an upload, with its history", define_show};
const registration rm_command{"rm", "Cancel or delete uploads", define_rm};
const registration recovery_command{"recovery", "See and act on the recovery queue",
                                    define_recovery};

}  // namespace
}  // namespace berth::cli
