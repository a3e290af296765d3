#include "io/outbound/checks.hpp"

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace berth {

std::vector<std::shared_ptr<check>> make_checks(const check_options& options) {
  std::vector<std::shared_ptr<check>> chain{make_type_check(options.allowed_types)};
  if (!options.clamd.empty())
    chain.push_back(make_clamd_check(options.clamd, options.clamd_max_size, options.timeout));
  if (!options.command.empty())
    chain.push_back(make_command_check(options.command, options.timeout));
  if (!options.url.empty()) chain.push_back(make_http_check(options.url, options.timeout));
  return chain;
}

void reject_with(std::string_view output) {
  constexpr std::size_t longest_reason = 256;
  const std::string_view text = trim(output);
  const std::string reason = printable(text.substr(0, text.find_first_of("\r\n")), longest_reason);
  fail(errc::rejected, reason.empty() ? "A check refused the content." : reason);
}

}  // namespace berth
