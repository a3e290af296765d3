#include "base/encoding.hpp"
#include "base/text.hpp"
#include "config/values.hpp"
#include "io/cli/admin/output.hpp"
#include "persistence/metadata/quota.hpp"

namespace berth::cli {
namespace {

/// Returns the name, or throws if it is invalid. An empty one would mean the caller's own tenant.
std::string checked_name(const char* what, const std::string& name) {
  if (!is_name(name))
    throw config::invalid(std::string(what) + ": expected 1 to 256 bytes of printable text");
  return name;
}

table_row tenant_row(const nlohmann::json& tenant) {
  return {text_cell(tenant.at("name")), size_cell(tenant.at("bytes")),
          size_cell(tenant.at("quota_bytes")), text_cell(tenant.at("open_uploads")),
          text_cell(tenant.at("quota_uploads"))};
}

table_form tenant_table() {
  return {{"TENANT", "USED", "QUOTA", "OPEN", "MAX OPEN"}, tenant_row};
}

admin::limit_change limit_given(const char* option, const std::string& text,
                                std::uint64_t (*parse)(std::string_view)) {
  const std::string word = lower_case(text);
  if (word == "none" || word == "unlimited") return {.is_given = true, .limit = unlimited};
  if (word == "default") return {.is_given = true};
  try {
    return {.is_given = true, .limit = parse(text)};
  } catch (const config::invalid& problem) {
    throw config::invalid(std::string(option) + ": " + problem.what() +
                          ", none or default, not \"" + printable(text) + '"');
  }
}

void define_tenant_set(command& set, const admin_options& options) {
  auto& name = set.keep<std::string>();
  auto& bytes = set.keep<std::optional<std::string>>();
  auto& open = set.keep<std::optional<std::string>>();
  set.argument("NAME", name, "The tenant.");
  set.option("--quota SIZE", bytes, "The most that it may store and reserve; none; or default.");
  set.option("--max-open COUNT", open, "Its most unfinished uploads; none; or default.");
  set.on_run([&, options] {
    admin::set_tenant change{{checked_name("NAME", name)}};
    if (bytes) change.quota_bytes = limit_given("--quota", *bytes, config::parse_size);
    if (open) change.quota_uploads = limit_given("--max-open", *open, config::parse_count);
    print_item(options, tenant_table(), admin_client(options.where, provisioning::yes).run(change));
    return exit_ok;
  });
}

void define_tenant(command& tenant) {
  const admin_options options = add_admin_options(tenant);
  const auto list = [options] {
    print_listing(options, tenant_table(), "tenants", admin::list_tenants{});
    return exit_ok;
  };
  tenant.on_run(list);
  tenant.subcommand("list", "List tenants, with usage and quotas").on_run(list);
  define_tenant_set(tenant.subcommand("set", "Set a tenant's quotas"), options);

  command& show = tenant.subcommand("show", "Show one tenant");
  auto& name = show.keep<std::string>();
  show.argument("NAME", name, "The tenant.");
  show.on_run([&name, options] {
    print_item(options, tenant_table(),
               admin_client(options.where).run(admin::show_tenant{{checked_name("NAME", name)}}));
    return exit_ok;
  });
}

table_row key_row(const nlohmann::json& key) {
  std::string scopes;
  for (const nlohmann::json& each : key.at("scopes"))
    scopes.append(scopes.empty() ? "" : ",").append(text_cell(each));
  return {
      text_cell(key.at("id")),         text_cell(key.at("tenant")),     scopes,
      time_cell(key.at("created_at")), time_cell(key.at("revoked_at")), text_cell(key.at("name"))};
}

table_form key_table() {
  return {{"ID", "TENANT", "SCOPES", "CREATED", "REVOKED", "NAME"}, key_row};
}

void define_key_create(command& create, const admin_options& options) {
  auto& tenant = create.keep<std::string>();
  auto& name = create.keep<std::optional<std::string>>();
  auto& scopes = create.keep<std::vector<std::string>>();
  create.required_option("--tenant NAME", tenant, "Whose uploads the key makes and sees.");
  create.option("--scopes,--scope LIST", scopes,
                "Any of upload, read, remove, list, share, all-owners and admin. The default is "
                "the first five.");
  create.option("--name TEXT", name, "A note on what the key is for.");
  create.on_run([&, options] {
    admin::create_key wanted{.tenant = checked_name("--tenant", tenant)};
    if (name) wanted.name = checked_name("--name", *name);
    std::vector<std::string> names;
    for (const std::string& given : scopes)
      std::ranges::move(config::parse_list(printable(given)), std::back_inserter(names));
    if (!scopes.empty()) wanted.scopes = names;
    const auto key = admin_client(options.where, provisioning::yes).run(wanted);
    if (options.json)
      print_json(key);
    else
      print_text(printable(text_cell(key.at("key"))) + '\n');
    return exit_ok;
  });
}

void define_key(command& key) {
  const admin_options options = add_admin_options(key);
  define_key_create(key.subcommand("create", "Make a key, and print it this once"), options);

  command& list = key.subcommand("list", "List keys, without their secrets");
  auto& tenant = list.keep<std::string>();
  list.option("--tenant NAME", tenant, "Only this tenant's.");
  const auto print_keys = [&tenant, options] {
    print_listing(options, key_table(), "keys", admin::list_keys{.tenant = tenant});
    return exit_ok;
  };
  list.on_run(print_keys);
  key.on_run(print_keys);

  command& revoke = key.subcommand("revoke", "Revoke a key, with its grants and links");
  auto& given = revoke.keep<std::string>();
  revoke.argument("ID", given, "The id that `berth key list` shows.");
  revoke.on_run([&given, options] {
    print_item(options, key_table(),
               admin_client(options.where).run(admin::revoke_key{{checked_name("ID", given)}}));
    return exit_ok;
  });
}

const registration tenant_command{"tenant", "See tenants and set their quotas", define_tenant};
const registration key_command{"key", "Make, list and revoke API keys", define_key};

}  // namespace
}  // namespace berth::cli
