#include "io/cli/import/tusd_directory.hpp"

#include <fcntl.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "io/cli/transfer/local_file.hpp"

namespace berth::cli {
namespace {

constexpr std::size_t max_info_bytes = std::size_t{4} << 20;

std::filesystem::path real_path(const std::filesystem::path& path) {
  std::error_code cause;
  std::filesystem::path real = std::filesystem::canonical(path, cause);
  if (cause) fail(errc::not_found, "cannot read " + path.string() + ": " + cause.message());
  return real;
}

/// Returns a member, or an empty object if it is absent or null, which is how Go writes a nil map.
nlohmann::json object_in(const nlohmann::json& info, const char* name) {
  const auto found = info.find(name);
  return found == info.end() || found->is_null() ? nlohmann::json::object() : *found;
}

}  // namespace

tusd_directory::tusd_directory(const std::string& path, const std::vector<std::string>& other_roots)
    : roots_{real_path(path)} {
  for (const std::string& each : other_roots) roots_.push_back(real_path(each));
  std::error_code cause;
  walk_ = std::filesystem::recursive_directory_iterator(roots_.front(), cause);
  if (cause) fail(errc::not_found, "cannot read " + path + ": " + cause.message());
}

std::optional<std::string> tusd_directory::next_name() {
  while (walk_ != end(walk_)) {
    const std::filesystem::path path = walk_->path();
    // The root of a volume has this folder, which only the superuser may enter.
    if (path.filename() == "lost+found") walk_.disable_recursion_pending();
    std::error_code cause;
    const bool is_info = path.extension() == ".info" && walk_->is_regular_file(cause);
    if (walk_.increment(cause); cause)
      fail(errc::not_found, "cannot read " + path.string() + ": " + cause.message());
    if (is_info) return path.lexically_relative(roots_.front()).replace_extension();
  }
  return std::nullopt;
}

tusd_upload tusd_directory::read(const std::string& name) const {
  const std::optional<upload_id> id = upload_id::parse(name);
  if (!id)
    fail(errc::invalid_request,
         "the id cannot be kept: berth's ids are 1 to 128 letters, digits or -_.~+, with no dot "
         "first");
  tusd_upload found{.id = *id};
  bool is_joined = false;
  try {
    local_file info_file(roots_.front() / (name + ".info"), O_RDONLY);
    expect_inside(info_file.real_path(), ".info file");
    const auto info = nlohmann::json::parse(info_file.read(max_info_bytes));
    if (!info.at("Size").is_number_unsigned())
      fail(errc::invalid_request, "its .info file has no valid Size");
    if (!info.value("SizeIsDeferred", false)) found.length = info.at("Size").get<std::uint64_t>();
    for (const auto& [key, value] :
         object_in(info, "MetaData").get<std::map<std::string, std::string>>())
      found.metadata.set(key, value);
    found.is_part = info.value("IsPartial", false);
    is_joined = info.value("IsFinal", false);
    const nlohmann::json storage = object_in(info, "Storage");
    if (storage.value("Type", "filestore") != "filestore")
      fail(errc::invalid_request, "it is not from tusd's file store");
    found.data = find_data(name, storage.value("Path", ""), storage.value("InfoPath", ""));
  } catch (const nlohmann::json::exception& thrown) {
    fail(errc::invalid_request, std::string("its .info file is not tusd's: ") + thrown.what());
  }
  found.offset = local_file(found.data, O_RDONLY).size();
  if (found.length && found.offset > *found.length)
    fail(errc::length_mismatch, "its data has " + std::to_string(found.offset) +
                                    " bytes, more than its Size of " +
                                    std::to_string(*found.length));
  if (is_joined && found.offset != found.length)
    fail(errc::length_mismatch, "tusd did not finish joining its parts");
  return found;
}

void tusd_directory::expect_inside(const std::filesystem::path& real,
                                   const std::string& what) const {
  if (std::ranges::none_of(roots_, [&](const auto& root) { return lies_below(real, root); }))
    fail(errc::invalid_request, "its " + what + " is outside the directory, at " + real.string() +
                                    ". Allow that with --also-from");
}

/// Returns the real path of an upload's data file. `stated` and `stated_info` are the paths in its
/// `.info` file. tusd's directory may have moved since, so they are mapped to where it is now.
std::filesystem::path tusd_directory::find_data(const std::string& name,
                                                const std::filesystem::path& stated,
                                                const std::filesystem::path& stated_info) const {
  std::filesystem::path data = stated;
  if (stated_info.has_parent_path() && lies_below(stated, stated_info.parent_path()))
    data = roots_.front() / stated.lexically_relative(stated_info.parent_path());
  else if (stated.empty() || (stated_info.empty() && stated.filename() == name) ||
           stated.is_relative())
    data = roots_.front() / (stated.empty() ? std::filesystem::path(name) : stated.filename());
  data = real_path(data);
  expect_inside(data, "data");
  if (!is_regular_file(data)) fail(errc::invalid_request, data.string() + " is not a plain file");
  return data;
}

}  // namespace berth::cli
