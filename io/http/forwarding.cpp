#include "io/http/forwarding.hpp"

#include <arpa/inet.h>

#include <algorithm>

#include "base/error.hpp"
#include "io/http/text.hpp"

namespace berth::http {
namespace {

std::optional<std::array<unsigned char, 16>> parse_ip_address(std::string_view text) {
  const bool is_v6 = text.contains(':');
  const std::string mapped = (is_v6 ? "" : "::ffff:") + std::string(text);
  std::array<unsigned char, 16> address{};
  if (inet_pton(AF_INET6, mapped.c_str(), address.data()) != 1) return std::nullopt;
  return address;
}

bool is_url_text(std::string_view text, std::string_view marks) {
  return std::ranges::all_of(text, [&](char c) { return is_alphanumeric(c) || marks.contains(c); });
}

bool is_authority(std::string_view text) {
  return !text.empty() && text.size() <= 300 && is_url_text(text, "-._:[]");
}

bool is_path_prefix(std::string_view text) {
  return text.starts_with('/') && text.size() <= 1024 && is_url_text(text, "-._~/%+@:=");
}

std::string_view without_closing_slashes(std::string_view text) {
  return text.substr(0, text.find_last_not_of('/') + 1);
}

/// Removes the port of `host:80` and `[::1]:80`, and leaves a bare IPv6 address alone.
std::string_view without_port(std::string_view text) {
  if (text.starts_with('[')) return text.substr(0, text.find(']') + 1);
  return std::ranges::count(text, ':') == 1 ? text.substr(0, text.find(':')) : text;
}

/// Returns the first member of a header's list, which comes from the proxy nearest to the client.
std::string_view first_member(const field_set& fields, std::string_view name) {
  std::string_view list = fields.find(name).value_or("");
  return take_until(list, ',');
}

std::string forwarded_value(const field_set& fields, std::string_view parameter,
                            std::string_view older_field) {
  return parameter_of(first_member(fields, "Forwarded"), parameter)
      .value_or(std::string(first_member(fields, older_field)));
}

std::string checked_public_url(std::string_view url) {
  if (url.empty()) return {};
  std::string_view rest = without_closing_slashes(url);
  const std::string scheme = lower_case(take_until(rest, ':'));
  const std::size_t path = std::min(rest.size(), rest.find('/', 2));
  if ((scheme != "http" && scheme != "https") || !rest.starts_with("//") ||
      !is_authority(rest.substr(2, path - 2)) ||
      (path < rest.size() && !is_path_prefix(rest.substr(path))))
    fail(errc::invalid_request,
         "The public URL \"" + std::string(url) +
             "\" is not like https://example.com or https://example.com/prefix.");
  return scheme + ":" + std::string(rest);
}

}  // namespace

forwarding::forwarding(const options& settings)
    : scheme_(settings.tls_certificate.empty() ? "http" : "https"),
      public_url_(checked_public_url(settings.public_url)) {
  for (const std::string& proxy : settings.trusted_proxies) {
    std::string_view bits = proxy;
    const std::string_view text = take_until(bits, '/');
    const std::size_t width = !text.contains(':') ? 32 : 128;
    const auto address = parse_ip_address(text);
    const std::uint64_t prefix = bits.empty() ? width : parse_count(bits).value_or(UINT64_MAX);
    if (!address || prefix > width)
      fail(errc::invalid_request,
           "The trusted proxy \"" + proxy + "\" is not an address or a network like 10.0.0.0/8.");
    proxies_.push_back({*address, prefix + 128 - width});
  }
}

bool forwarding::trusts(std::string_view address) const {
  const auto parsed = proxies_.empty() ? std::nullopt : parse_ip_address(address);
  if (!parsed) return false;
  return std::ranges::any_of(proxies_, [&octets = *parsed](const network& proxy) {
    for (std::size_t bit = 0; bit < proxy.prefix_bits; ++bit)
      if (((octets[bit / 8] ^ proxy.address[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
    return true;
  });
}

std::string forwarding::base_url(const field_set& fields, bool from_trusted) const {
  if (!public_url_.empty()) return public_url_;
  std::string scheme = scheme_;
  std::string host(fields.find("Host").value_or(""));
  std::string_view prefix;
  if (from_trusted) {
    const std::string proto = lower_case(forwarded_value(fields, "proto", "X-Forwarded-Proto"));
    if (proto == "http" || proto == "https") scheme = proto;
    if (std::string told = forwarded_value(fields, "host", "X-Forwarded-Host"); is_authority(told))
      host = std::move(told);
    const std::string_view port = first_member(fields, "X-Forwarded-Port");
    if (parse_count(port) && without_port(host) == host) host.append(":").append(port);
    if (const auto told = first_member(fields, "X-Forwarded-Prefix"); is_path_prefix(told))
      prefix = without_closing_slashes(told);
  }
  if (!is_authority(host)) fail(errc::invalid_request, "The request needs one valid Host header.");
  if (host.ends_with(scheme == "http" ? ":80" : ":443")) host.resize(host.rfind(':'));
  return scheme.append("://").append(host).append(prefix);
}

std::optional<std::string> forwarding::client_of(const field_set& fields) const {
  const std::optional<std::string_view> older = fields.find("X-Forwarded-For");
  std::string_view chain = older.value_or(fields.find("Forwarded").value_or(""));
  std::optional<std::string> client;
  while (!chain.empty()) {
    const std::string_view member = take_until(chain, ',');
    const std::string hop = older ? std::string(member) : parameter_of(member, "for").value_or("");
    std::string address(without_port(hop));
    std::erase_if(address, [](char c) { return c == '[' || c == ']'; });
    if (!parse_ip_address(address))
      client.reset();
    else if (!client || !trusts(address))
      client = std::move(address);
  }
  return client;
}

}  // namespace berth::http
