#pragma once

// The management operations, which the API and the commands both call. Each is a struct with:
//
//   needs       the action that the caller must be allowed;
//   parameters  if it takes any: a function that visits each with its public name;
//   run         the work. It may block, throws `failure`, and returns the result as JSON.
//
// To add an operation, define its struct here and give it a line in `api/endpoints.hpp`.

#include <nlohmann/json.hpp>

#include "messages/authorization.hpp"

namespace berth {
class accounts;
class catalog;
class credential_checker;
class metadata_store;
}  // namespace berth

namespace berth::admin {

using json = nlohmann::json;

/// What the operations act on. Everything that it refers to outlives every operation.
struct backend {
  metadata_store& metadata;
  const catalog& uploads;
  const accounts& tenants;
  credential_checker& credentials;
  /// The path at which the server takes uploads, such as `/files/`.
  std::string upload_path;
};

struct invocation {
  const backend& stores;
  principal who;
  /// What this caller puts before an upload's id to get its URL.
  std::string uploads_url;
  /// For the audit log: the id or name of what the operation changed or made.
  std::string subject;
};

template <class Operation>
concept has_subject = requires { &Operation::subject; };
template <class Operation>
concept has_parameters = requires(Operation each) { each.parameters([](auto&&...) {}); };

/// Narrows a list. It has at most 1,024 printable bytes, and matches everything if it is empty.
using filter_text = std::string;
/// A name or a note of 1 to 256 printable bytes, if it is given.
using short_text = std::optional<std::string>;

/// The number of items on a page, from 1 to 1,000.
struct page_size {
  std::uint64_t items = 100;
};

struct page_request {
  page_size limit;
  /// The `next_cursor` of the page before, or empty for the first page.
  filter_text cursor;

  void parameters(auto&& visit) {
    visit("limit", limit);
    visit("cursor", cursor);
  }
};

/// The base of an operation on one upload, tenant or key. `subject` is its id or name.
template <action Needs>
struct on_subject {
  static constexpr action needs = Needs;
  std::string subject;
};

struct show_identity {
  static constexpr action needs = action::identify;
  static json run(invocation& call);
};

struct list_uploads {
  static constexpr action needs = action::list;
  filter_text tenant, owner, state, search, created_from, created_before;
  page_request page;

  void parameters(auto&& visit) {
    visit("tenant", tenant);
    visit("owner", owner);
    visit("state", state);
    visit("search", search);
    visit("created_from", created_from);
    visit("created_before", created_before);
    page.parameters(visit);
  }
  json run(invocation& call) const;
};

struct show_upload : on_subject<action::inspect> {
  json run(invocation& call) const;
};

/// `run` only changes the row. A server on the same database then removes the content.
struct delete_upload : on_subject<action::cancel> {
  json run(invocation& call) const;
};

struct show_usage {
  static constexpr action needs = action::list;
  filter_text tenant;

  void parameters(auto&& visit) { visit("tenant", tenant); }
  json run(invocation& call) const;
};

struct create_grant {
  static constexpr action needs = action::share;
  std::optional<std::uint64_t> max_size, max_count, expires_in;
  std::optional<std::vector<std::string>> types;
  upload_metadata metadata;
  short_text tenant, owner, path_prefix;

  void parameters(auto&& visit) {
    visit("max_size", max_size);
    visit("types", types);
    visit("max_count", max_count);
    visit("metadata", metadata);
    visit("expires_in", expires_in);
    visit("tenant", tenant);
    visit("owner", owner);
    visit("path_prefix", path_prefix);
  }
  json run(invocation& call) const;
};

struct create_link {
  static constexpr action needs = action::share;
  short_text upload;
  std::optional<std::uint64_t> expires_in;

  void parameters(auto&& visit) {
    visit("upload", upload);
    visit("expires_in", expires_in);
  }
  json run(invocation& call) const;
};

struct list_tenants {
  static constexpr action needs = action::administer;
  page_request page;

  void parameters(auto&& visit) { page.parameters(visit); }
  json run(invocation& call) const;
};

struct show_tenant : on_subject<action::administer> {
  json run(invocation& call) const;
};

/// A new value for one limit of a quota.
struct limit_change {
  bool is_given = false;
  /// Empty for the server's default.
  std::optional<std::uint64_t> limit;
};

struct set_tenant : on_subject<action::administer> {
  limit_change quota_bytes, quota_uploads;

  void parameters(auto&& visit) {
    visit("quota_bytes", quota_bytes);
    visit("quota_uploads", quota_uploads);
  }
  json run(invocation& call) const;
};

struct list_keys {
  static constexpr action needs = action::administer;
  filter_text tenant;
  page_request page;

  void parameters(auto&& visit) {
    visit("tenant", tenant);
    page.parameters(visit);
  }
  json run(invocation& call) const;
};

struct create_key {
  static constexpr action needs = action::administer;
  short_text tenant, name;
  std::optional<std::vector<std::string>> scopes;

  void parameters(auto&& visit) {
    visit("tenant", tenant);
    visit("name", name);
    visit("scopes", scopes);
  }
  json run(invocation& call) const;
};

struct revoke_key : on_subject<action::administer> {
  json run(invocation& call) const;
};

struct list_recovery {
  static constexpr action needs = action::administer;
  page_request page;

  void parameters(auto&& visit) { page.parameters(visit); }
  json run(invocation& call) const;
};

struct show_recovery : on_subject<action::administer> {
  json run(invocation& call) const;
};

struct retry_recovery : on_subject<action::administer> {
  json run(invocation& call) const;
};

struct abandon_recovery : on_subject<action::administer> {
  json run(invocation& call) const;
};

/// Throws an `invalid_request` that names the parameter.
[[noreturn]] void refuse_parameter(std::string_view name, std::string_view complaint);

/// Each refuses a value that is outside the bounds of its type.
void check_parameter(std::string_view name, const filter_text& text);
void check_parameter(std::string_view name, const short_text& text);
void check_parameter(std::string_view name, const std::optional<std::vector<std::string>>& texts);
void check_parameter(std::string_view name, page_size size);
void check_parameter(std::string_view /*name*/, const auto& /*unbounded*/) {}

/// Authorizes the caller, checks the parameters and runs the operation.
template <class Operation>
json perform(Operation& operation, invocation& call) {
  expect_may(call.who, Operation::needs);
  if constexpr (has_parameters<Operation>)
    operation.parameters([](auto name, const auto& value) { check_parameter(name, value); });
  return operation.run(call);
}

}  // namespace berth::admin
