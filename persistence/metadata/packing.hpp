#pragma once

// Tab-separated fields in ASCII. Numbers are decimal, other bytes than printable ASCII are `%XX`,
// and an optional or a list starts with its count. A type with members takes part through a
// function `visit_fields(archive, value)`, which serves both directions.

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "messages/ids.hpp"
#include "messages/metadata.hpp"

namespace berth {

class packer {
 public:
  packer() { text_.reserve(256); }

  template <class... Fields>
  void operator()(const Fields&... fields) {
    (put(fields), ...);
  }

  std::string finish() && { return std::move(text_); }

 private:
  void put_number(std::int64_t number);
  void put(const std::string& bytes);
  void put(timestamp time) { put_number(time.time_since_epoch().count()); }
  void put(const upload_id& id) { put(id.text()); }
  void put(const upload_metadata& metadata) { put(metadata.encoded()); }

  template <class T>
  void put(const std::optional<T>& maybe) {
    put_number(maybe ? 1 : 0);
    if (maybe) put(*maybe);
  }

  template <class T>
  void put(const std::vector<T>& list) {
    put(list.size());
    for (const T& each : list) put(each);
  }

  template <class T>
  void put(const T& field) {
    if constexpr (std::is_class_v<T>)
      visit_fields(*this, const_cast<T&>(field));
    else
      put_number(static_cast<std::int64_t>(field));
  }

  std::string text_;
};

/// Throws `internal` for text that no packer made.
class unpacker {
 public:
  explicit unpacker(std::string_view text) : rest_(text) {}

  template <class... Fields>
  void operator()(Fields&... fields) {
    (take(fields), ...);
  }

 private:
  std::string_view next_field();
  std::int64_t next_number();
  void take(std::string& bytes);
  void take(timestamp& time) { time = timestamp{duration{next_number()}}; }
  void take(upload_id& id);
  void take(upload_metadata& metadata);

  template <class T>
  void take(std::optional<T>& maybe) {
    if (next_number() != 0) take(maybe.emplace());
  }

  template <class T>
  void take(std::vector<T>& list) {
    for (std::int64_t left = next_number(); left > 0; --left) take(list.emplace_back());
  }

  template <class T>
  void take(T& field) {
    if constexpr (std::is_class_v<T>)
      visit_fields(*this, field);
    else
      field = static_cast<T>(next_number());
  }

  std::string_view rest_;
};

}  // namespace berth
