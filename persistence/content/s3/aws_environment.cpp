#include "persistence/content/s3/aws_environment.hpp"

#include <fstream>
#include <iterator>

#include "base/error.hpp"
#include "base/text.hpp"

namespace berth::s3 {
namespace {

/// Removes the white space around the text, and a leading byte order mark.
std::string trimmed(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  return std::string(trim(text));
}

/// Reads one profile into `settings`. An INI library would refuse AWS's nested and repeated keys.
void read_profile(const std::string& path, const std::string& profile, fields& settings) {
  std::ifstream file(path);
  bool inside = false;
  for (std::string raw; std::getline(file, raw);) {
    const std::string line = trimmed(raw);
    const std::size_t equals = line.find('=');
    if (line.starts_with('[')) {
      const std::string section = trimmed(line.substr(1, line.find(']') - 1));
      inside = section == profile || section == "profile " + profile;
    } else if (inside && equals != std::string::npos) {
      settings[lower_case(trimmed(line.substr(0, equals)))] = trimmed(line.substr(equals + 1));
    }
  }
}

}  // namespace

std::string aws_environment::variable(std::initializer_list<const char*> names) const {
  for (const char* name : names)
    if (const char* value = variables_(name); value != nullptr)
      if (std::string text = trimmed(value); !text.empty()) return text;
  return {};
}

fields aws_environment::profile() const {
  const auto path_of = [&](const char* name, const char* usual) {
    const std::string given = variable({name});
    return given.empty() ? variable({"HOME"}) + usual : given;
  };
  std::string name = variable({"AWS_PROFILE"});
  if (name.empty()) name = "default";
  fields settings;
  read_profile(path_of("AWS_CONFIG_FILE", "/.aws/config"), name, settings);
  read_profile(path_of("AWS_SHARED_CREDENTIALS_FILE", "/.aws/credentials"), name, settings);
  return settings;
}

std::string read_token_file(const std::string& path) {
  std::ifstream file(path);
  if (!file) fail(errc::unavailable, "The storage has no credentials.", "cannot read " + path);
  return trimmed(std::string(std::istreambuf_iterator<char>(file), {}));
}

}  // namespace berth::s3
