#pragma once

#include <boost/core/noncopyable.hpp>
#include "io/admin/api/endpoints.hpp"
#include "io/cli/http_client.hpp"

namespace berth::cli {

/// Whether a command may make the database, so that a server can be set up before its first start.
enum class provisioning : std::uint8_t { no, yes };

/// Each adds one parameter to a JSON object, in the form that the API reads.
void write_parameter(nlohmann::json& into, const char* name, admin::page_size size);
void write_parameter(nlohmann::json& into, const char* name, const admin::limit_change& change);
void write_parameter(nlohmann::json& into, const char* name, const std::string& text);
template <class Value>
void write_parameter(nlohmann::json& into, const char* name, const std::optional<Value>& value) {
  if (value) into[name] = *value;
}

/// Runs management operations for a command. It asks `--server`, or else the server that runs on
/// the data directory. If there is neither, or with `--database`, it opens the database itself.
class admin_client : boost::noncopyable {
 public:
  explicit admin_client(const target& where, provisioning may_create = provisioning::no);
  ~admin_client();

  /// Returns the operation's result, or throws its error.
  template <class Operation>
  nlohmann::json run(Operation operation) {
    if (remote_) {
      const auto& at = std::get<admin::endpoint<Operation>>(admin::endpoints);
      std::string subject;
      nlohmann::json parameters = nlohmann::json::object();
      if constexpr (admin::has_subject<Operation>) subject = operation.subject;
      if constexpr (admin::has_parameters<Operation>)
        operation.parameters(
            [&](const char* name, const auto& value) { write_parameter(parameters, name, value); });
      if (auto answer = ask_server(at.method, at.path, subject, parameters)) return *answer;
    }
    return run_here([&](admin::invocation& call) { return admin::perform(operation, call); });
  }

  /// Whether the operations run in this process, without a server.
  bool is_direct() const { return local_ != nullptr; }

 private:
  struct local_database;

  /// Returns the server's answer. If the server refuses `admin.key`, this opens the database
  /// instead, and returns nothing.
  std::optional<nlohmann::json> ask_server(std::string_view method, std::string_view path,
                                           const std::string& subject,
                                           const nlohmann::json& parameters);
  nlohmann::json run_here(const std::function<nlohmann::json(admin::invocation&)>& operation);

  const target& where_;
  std::optional<http_client> remote_;
  std::unique_ptr<local_database> local_;
};

}  // namespace berth::cli
