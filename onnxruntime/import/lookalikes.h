// Files that people take for ONNX models.
#pragma once

#include <string_view>

namespace ortolan {

// Fails, saying what the file is instead, if it is one of them.
void RefuseLookalikes(std::string_view file);

}  // namespace ortolan
