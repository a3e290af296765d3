#pragma once

// Structs as JSON objects with named members. A type takes part through a function
// `members(each, value)`, which calls `each(name, member)` and so serves both directions.
//
// A member that is empty or zero is left out, and one that is absent is read as empty or zero. So a
// later version can add members without a migration. Times are milliseconds since 1970.

#include <boost/json.hpp>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "messages/ids.hpp"
#include "persistence/metadata/values.hpp"

namespace berth::stored_json {

namespace json = boost::json;

/// Bytes that are not text become `{"base64": "..."}`.
inline void write(json::value& out, const std::string& bytes) {
  if (is_text(bytes))
    out = bytes;
  else
    out.emplace_object().emplace("base64", to_base64(bytes));
}

inline void read(const json::value& in, std::string& bytes) {
  bytes = in.is_string() ? std::string(in.get_string())
                         : from_base64(in.at("base64").as_string()).value();
}

inline void write(json::value& out, const upload_id& id) {
  out = id.text();
}

inline void read(const json::value& in, upload_id& id) {
  id = upload_id::parse(in.as_string()).value();
}

/// An error code is stored by name, so that new codes can be added anywhere in the enum.
inline void write(json::value& out, errc code) {
  out = name_of(code);
}

inline void read(const json::value& in, errc& code) {
  code = errc_named(in.as_string()).value_or(code);
}

template <class T>
void write(json::value& out, const T& value) {
  if constexpr (std::is_same_v<T, timestamp>) {
    out = value.time_since_epoch().count();
  } else if constexpr (std::is_same_v<T, fencing_token>) {
    out = number_of(value);
  } else if constexpr (std::is_integral_v<T>) {
    out = value;
  } else if constexpr (requires { value.has_value(); }) {
    write(out, *value);
  } else if constexpr (std::ranges::range<T>) {
    json::array& items = out.emplace_array();
    for (const auto& each : value) write(items.emplace_back(nullptr), each);
  } else {
    json::object& object = out.emplace_object();
    const auto each = [&]<class Member>(std::string_view name, const Member& member) {
      if (std::is_same_v<Member, errc> || member != Member{}) write(object[name], member);
    };
    members(each, const_cast<T&>(value));
  }
}

template <class T>
void read(const json::value& in, T& value) {
  if constexpr (std::is_same_v<T, timestamp>) {
    value = timestamp{duration{in.to_number<std::int64_t>()}};
  } else if constexpr (std::is_same_v<T, fencing_token>) {
    value = fencing_token{in.to_number<std::uint64_t>()};
  } else if constexpr (std::is_integral_v<T>) {
    value = json::value_to<T>(in);
  } else if constexpr (requires { value.has_value(); }) {
    read(in, value.emplace());
  } else if constexpr (std::ranges::range<T>) {
    for (const json::value& each : in.as_array()) read(each, value.emplace_back());
  } else {
    const json::object& object = in.as_object();
    const auto each = [&](std::string_view name, auto& member) {
      if (const json::value* found = object.if_contains(name)) read(*found, member);
    };
    members(each, value);
  }
}

/// The text of the document that `fill` makes.
template <class Fill>
std::string make_text(Fill fill) {
  std::array<unsigned char, 2048> space;
  json::monotonic_resource memory(space.data(), space.size());
  json::value document(&memory);
  fill(document);
  return json::serialize(document);
}

/// Gives `use` the parsed document. Throws `internal` if the text is not what `use` expects.
template <class Use>
void use_text(std::string_view text, Use use) try {
  std::array<unsigned char, 2048> space;
  json::monotonic_resource memory(space.data(), space.size());
  use(json::parse(text, &memory));
} catch (const std::exception& thrown) {
  sql::fail_damaged(thrown.what());
}

}  // namespace berth::stored_json
