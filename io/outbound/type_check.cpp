#include <magic.h>

#include <boost/algorithm/string/join.hpp>

#include "io/access/media_types.hpp"
#include "io/outbound/checks.hpp"
#include "io/outbound/idle_pool.hpp"

namespace berth {
namespace {

constexpr std::size_t sniffed_bytes = std::size_t{1} << 20;

[[noreturn]] void sniffing_failed(magic_set* sniffer) {
  const char* reason = sniffer != nullptr ? magic_error(sniffer) : nullptr;
  fail(errc::unavailable, "The content's type cannot be determined.",
       std::string("libmagic: ") + (reason != nullptr ? reason : "no reason given"));
}

idle_pool<magic_set>::owned load_sniffer() {
  // libmagic settles its default path in a static variable.
  static std::mutex loading;
  const std::scoped_lock lock(loading);
  idle_pool<magic_set>::owned sniffer(magic_open(MAGIC_MIME_TYPE), magic_close);
  if (!sniffer || magic_load(sniffer.get(), nullptr) != 0) sniffing_failed(sniffer.get());
  return sniffer;
}

void require_allowed_type(const std::vector<std::string>& patterns, const std::string& type) {
  if (!allows_type(patterns, type))
    fail(errc::rejected,
         "The content is " + type + ", and only " + boost::join(patterns, ", ") + " is allowed.");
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
    std::string head(std::min<std::uint64_t>(row.length.value_or(0), sniffed_bytes), '\0');
    head.resize(content.read(0, head));
    const auto sniffer = sniffers_.borrow();
    const char* type = magic_buffer(sniffer.get(), head.data(), head.size());
    if (type == nullptr) sniffing_failed(sniffer.get());
    require_allowed_type(row.allowed.types, type);
    require_allowed_type(allowed_, type);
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
