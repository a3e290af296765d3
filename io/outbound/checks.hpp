#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "actors/ports.hpp"

namespace berth {

/// An empty member switches its check off.
struct check_options {
  std::vector<std::string> allowed_types;
  /// The path of a Unix socket, or `HOST:PORT`.
  std::string clamd;
  /// The size of the largest upload that is sent to clamd.
  std::uint64_t clamd_max_size = std::uint64_t{25} << 20;
  /// A program and its arguments.
  std::vector<std::string> command;
  std::string url;
  /// The time limit for one check of one upload.
  duration timeout = std::chrono::minutes{5};
};

/// Gives the checks, cheapest first. The check of types is always among them, since grants may ask
/// for it. Throws `invalid_request` for options that cannot work, and for a running clamd that
/// hides its limits or scans less than `clamd_max_size`.
std::vector<std::shared_ptr<check>> make_checks(const check_options& options);

std::shared_ptr<check> make_type_check(std::vector<std::string> allowed);
std::shared_ptr<check> make_clamd_check(const std::string& address, std::uint64_t max_size,
                                        duration timeout);
std::shared_ptr<check> make_command_check(std::vector<std::string> command, duration timeout);
std::shared_ptr<check> make_http_check(const std::string& url, duration timeout);

/// Throws `rejected`, with the first line of a check's output as the reason for the client.
[[noreturn]] void reject_with(std::string_view output);

}  // namespace berth
