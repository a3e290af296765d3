#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "actors/ports.hpp"
#include "io/outbound/endpoint.hpp"
#include "io/outbound/webhook_signer.hpp"

namespace berth {

struct hook_answer;
struct hook_call;

class hook_selection {
 public:
  /// Takes names such as `post-finish`. Throws `invalid_request` for an unknown one.
  explicit hook_selection(const std::vector<std::string>& types);

  bool has(std::string_view type) const;
  /// The selected hooks that do not block, which are delivered from the outbox.
  std::vector<event_kind> events() const;

 private:
  std::vector<std::string> types_;
};

struct hook_options {
  std::string url;
  hook_selection enabled;
  /// Headers of the client's request that `pre-create` and `pre-terminate` are sent with.
  std::vector<std::string> forward_headers;
  /// The secret that signs each hook, in the form that `webhook_signer` takes.
  std::string secret;
  duration timeout = std::chrono::seconds{15};
};

/// An application's receiver for hooks in tusd's HTTP format. As a check it is `pre-finish`.
class http_hooks final : public gatekeeper, public check, public event_sink {
 public:
  /// Throws `invalid_request` for options that cannot work.
  http_hooks(hook_options options, const content_store& content);

  std::shared_ptr<const hook_reply> before_create(const caller& from, upload& proposal) override;
  bool guards_termination() const override;
  void before_terminate(const caller& from, const upload& row) override;

  bool applies_to(const upload& row) const override;
  void examine(const upload& row, content_reader& content) override;

  receipt deliver(const outbox_event& event) override;
  duration delivery_timeout() const override { return options_.timeout; }

 private:
  header_list forwarded(const request_summary& request) const;
  curl::response send(const hook_call& call, const header_list& extra);
  hook_answer ask(hook_call call, const header_list& extra);

  hook_options options_;
  const content_store& content_;
  webhook_signer signer_;
  endpoint receiver_;
};

}  // namespace berth
