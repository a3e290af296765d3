#pragma once

#include "io/http/options.hpp"

namespace berth::protocols {

std::shared_ptr<http::endpoint> make_upload_endpoint();

}  // namespace berth::protocols
