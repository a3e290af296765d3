#pragma once

#include <functional>
#include <initializer_list>
#include <string>

#include "persistence/content/s3/signature.hpp"

namespace berth::s3 {

/// The variables and files that AWS's own tools read.
class aws_environment {
 public:
  /// Gives a variable's value, or null.
  using lookup = std::function<const char*(const char* name)>;

  explicit aws_environment(lookup variables) : variables_(std::move(variables)) {}

  /// The first of these variables that is set and not empty, without the white space around it: a
  /// value that comes from a file often brings its line end.
  std::string variable(std::initializer_list<const char*> names) const;

  /// The settings of the profile `AWS_PROFILE`, read afresh from the configuration file and the
  /// credentials file, of which the latter wins.
  fields profile() const;

 private:
  lookup variables_;
};

inline const char* aws_domain(const std::string& region) {
  return region.starts_with("cn-") ? "amazonaws.com.cn" : "amazonaws.com";
}

/// A file's text without the white space around it. Throws `unavailable` if it cannot be read.
std::string read_token_file(const std::string& path);

}  // namespace berth::s3
