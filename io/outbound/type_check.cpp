#include <magic.h>

#include <algorithm>
#include <boost/algorithm/string/join.hpp>
#include <nlohmann/json.hpp>

#include "base/event_loop.hpp"
#include "base/idle_pool.hpp"
#include "base/text.hpp"
#include "io/access/media_types.hpp"
#include "io/outbound/checks.hpp"

namespace berth {
namespace {

constexpr std::size_t sniffed_bytes = std::size_t{1} << 20;

[[noreturn]] void sniffing_failed(magic_set* sniffer) {
  const char* reason = sniffer != nullptr ? magic_error(sniffer) : nullptr;
  fail(errc::unavailable, "The content's type cannot be determined.",
       std::string("libmagic: ") + (reason != nullptr ? reason : "no reason given"));
}

idle_pool<magic_set>::owned load_sniffer() {
  // libmagic stores its default path in a static variable.
  static std::mutex loading;
  const std::scoped_lock lock(loading);
  idle_pool<magic_set>::owned sniffer(magic_open(MAGIC_MIME_TYPE), magic_close);
  if (!sniffer || magic_load(sniffer.get(), nullptr) != 0) sniffing_failed(sniffer.get());
  return sniffer;
}

std::string magic_type(magic_set* sniffer, std::string_view head) {
  const char* type = magic_buffer(sniffer, head.data(), head.size());
  if (type == nullptr) sniffing_failed(sniffer);
  return type;
}

/// Whether the text is an object or array whose only fault is that it breaks off.
bool begins_json(std::string_view head) {
  const auto first = head.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos || (head[first] != '{' && head[first] != '[')) return false;
  try {
    const auto keep_nothing = [](int, nlohmann::json::parse_event_t, nlohmann::json&) {
      return false;
    };
    std::ignore = nlohmann::json::parse(head, keep_nothing);
    return false;
  } catch (const nlohmann::json::parse_error& fault) {
    return fault.byte > head.size();
  } catch (const nlohmann::json::out_of_range&) {
    return false;
  }
}

// Returns the content's media type. It detects cut-off JSON and skips a byte order mark itself,
// since libmagic may take such JSON for HTML or CSV.
std::string type_of_content(magic_set* sniffer, std::string_view head, bool is_truncated) {
  constexpr std::string_view mark = "\xef\xbb\xbf";
  const std::string_view unmarked = head.substr(head.starts_with(mark) ? mark.size() : 0);
  if (is_truncated && begins_json(unmarked)) return "application/json";
  std::string type = magic_type(sniffer, head);
  if (unmarked.size() == head.size() || !type.starts_with("text/")) return type;
  return magic_type(sniffer, unmarked);
}

/// The type that a browser could give content which libmagic calls `type`, or empty. libmagic looks
/// for a few tags near the start, and takes `<!--ftypavif--><svg>` for a photograph.
std::string hidden_markup_type(std::string head, bool is_truncated, const std::string& type) {
  if (can_run_script(type)) return {};
  // Without its zero bytes, the markup of UTF-16 reads as ASCII.
  if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff")) std::erase(head, '\0');
  const auto first = head.find_first_not_of(" \t\r\n\f\xef\xbb\xbf\xfe\xff");
  if (first == std::string::npos)
    return is_truncated && type.starts_with("text/") ? "text/html" : "";
  const char second = head[first + 1];
  const bool begins_with_tag =
      head[first] == '<' &&
      (second == '!' || second == '?' || std::isalpha(static_cast<unsigned char>(second)) != 0);
  if (!begins_with_tag && !type.starts_with("text/")) return {};
  head = lower_case(head);
  if (begins_with_tag && head.contains("<svg")) return "image/svg+xml";
  return begins_with_tag || head.contains("<script") ? "text/html" : "";
}

void require_allowed_type(const std::vector<std::string>& patterns, const std::string& sniffed,
                          const std::string& markup) {
  // A text or application type that is allowed by name may hold tags. An image or sound may not.
  const bool is_named = std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return equals_ignoring_case(pattern, sniffed); });
  const bool may_hold_tags = sniffed.starts_with("text/") || sniffed.starts_with("application/");
  const std::string& type = markup.empty() || (is_named && may_hold_tags) ? sniffed : markup;
  if (allows_type(patterns, type)) return;
  const bool has_wildcard = std::ranges::any_of(
      patterns, [](const std::string& pattern) { return pattern.ends_with('*'); });
  fail(errc::rejected,
       "The content is " + type + ", and only " + boost::join(patterns, ", ") + " is allowed." +
           (has_wildcard && can_run_script(type) ? " A wildcard covers no type that can run script."
                                                 : ""));
}

class type_check final : public check {
 public:
  explicit type_check(std::vector<std::string> allowed) : allowed_(std::move(allowed)) {
    for (const auto& pattern : allowed_) require_type_pattern(pattern);
  }

  bool applies_to(const upload& row) const override {
    return !allowed_.empty() || !row.allowed.types.empty();
  }

  void examine(const upload& row, content_reader& content) override {
    note_blocking_call();
    std::string head(std::min<std::uint64_t>(row.length.value_or(0), sniffed_bytes), '\0');
    head.resize(content.read(0, head));
    const bool is_truncated = row.length > head.size();
    const std::string type = type_of_content(sniffers_.borrow().get(), head, is_truncated);
    const std::string markup = hidden_markup_type(std::move(head), is_truncated, type);
    require_allowed_type(row.allowed.types, type, markup);
    require_allowed_type(allowed_, type, markup);
  }

 private:
  std::vector<std::string> allowed_;
  idle_pool<magic_set> sniffers_{load_sniffer};
};

}  // namespace

std::shared_ptr<check> make_type_check(std::vector<std::string> allowed) {
  return std::make_shared<type_check>(std::move(allowed));
}

}  // namespace berth
