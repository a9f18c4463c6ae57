// Spells Microsoft's quantized operators in the standard's terms, where that loses nothing.
#pragma once

#include "import/opsets/old_node.h"

namespace ortolan {

// Returns whether the node is one of them. If so, nothing reads its outputs any more.
bool RespellQuantized(Old& old);

}  // namespace ortolan
