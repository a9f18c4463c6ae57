// NumPy's .npy and .npz files.

#ifndef ORTOLAN_CLI_FORMATS_NUMPY_H_
#define ORTOLAN_CLI_FORMATS_NUMPY_H_

#include <string>
#include <string_view>
#include <vector>

#include "cli/data/array.h"

namespace ortolan::cli {

// Takes either byte order and either memory order, and fixed-width strings.
Array ReadNpy(std::string_view bytes);

// Takes stored and compressed archives.
std::vector<NamedDatum> ReadNpz(std::string_view bytes);

// Types that NumPy lacks are widened to one that holds them exactly. Not for strings.
std::string WriteNpy(const Array& array);

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_FORMATS_NUMPY_H_
