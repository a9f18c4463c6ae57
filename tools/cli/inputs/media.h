// Pictures and sounds, brought into the shape, type and range that a model takes.

#ifndef ORTOLAN_CLI_INPUTS_MEDIA_H_
#define ORTOLAN_CLI_INPUTS_MEDIA_H_

#include <map>
#include <string>
#include <string_view>

#include "cli/data/array.h"
#include "cli/options.h"

namespace ortolan::cli {

using Metadata = std::map<std::string, std::string>;

struct Prepared {
  Array tensor;

  // What was done to it, so that the user can see whether that was right.
  std::string steps;
};

// `wanted` has -1 for a free dimension. The options take precedence over the model's metadata.
Prepared PreparePicture(std::string_view file, ElementType type, const Shape& wanted,
                        PictureOptions options, const Metadata& metadata);
Prepared PrepareSound(std::string_view file, ElementType type, const Shape& wanted,
                      std::optional<int> rate, const Metadata& metadata);

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_INPUTS_MEDIA_H_
