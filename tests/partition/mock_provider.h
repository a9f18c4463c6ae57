// A provider for float32 Add, Sub and Neg on tensors of one shape. Its options:
//
//   claims   it takes the nodes whose names hold this letter
//   fails    "compile", "bind" or "run"
#pragma once

#include "partition/choices.h"

namespace ortolan::test {

// With `own_memory`, its buffers are handles that mean nothing to the engine.
PluginChoice MockProvider(const std::string& claims, bool own_memory,
                          const std::string& fails = "");

// States, groups, bindings and buffers that have not been released.
int LiveMockObjects();

}  // namespace ortolan::test
