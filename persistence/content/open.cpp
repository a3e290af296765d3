#include "persistence/content/open.hpp"

#include <cstdlib>
#include <filesystem>

#include "persistence/content/filesystem/filesystem_store.hpp"
#include "persistence/content/s3/s3_store.hpp"

namespace berth {

std::unique_ptr<content_store> open_content_store(const std::string& location,
                                                  const content_options& options) {
  if (location.starts_with("s3://")) return make_s3_store(location, options.s3, std::getenv);
  std::string path = location;
  if (location.starts_with("file:///"))
    path = location.substr(7);
  else if (location.empty() || location.contains("://"))
    fail(errc::invalid_request,
         "The storage must be file:///DIRECTORY or s3://BUCKET/PREFIX, not '" + location + "'.");
  return make_filesystem_store(
      posix_file_system(), std::filesystem::absolute(path).lexically_normal(), options.keep_free);
}

}  // namespace berth
