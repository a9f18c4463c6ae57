// Made-up inputs, for timing a model or seeing it run.

#ifndef ORTOLAN_CLI_INPUTS_GENERATE_H_
#define ORTOLAN_CLI_INPUTS_GENERATE_H_

#include <cstdint>

#include "cli/data/array.h"

namespace ortolan::cli {

// The same name and seed give the same values. `shape` has no free dimensions.
Datum Generate(const std::string& name, const Type& type, const Shape& shape, uint32_t seed);

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_INPUTS_GENERATE_H_
