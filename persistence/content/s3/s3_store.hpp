#pragma once

#include <memory>
#include <string>

#include "persistence/content/open.hpp"
#include "persistence/content/s3/aws_environment.hpp"

namespace berth {

/// Keeps content in a bucket. `location` is `s3://BUCKET[/PREFIX]`.
///
///     PREFIX/store-id
///     PREFIX/last-change
///     PREFIX/staging/ID/TOKEN-SERIAL    a piece of a tail, or a run that is not direct
///     PREFIX/published/ID
///
/// `variables` is the process's environment.
std::unique_ptr<content_store> make_s3_store(const std::string& location, const s3_options& options,
                                             s3::aws_environment::lookup variables);

}  // namespace berth
