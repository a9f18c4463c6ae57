// Prepares a graph for a file, which has one opset for each domain.
#pragma once

#include "graph/model.h"

namespace ortolan {

// Import leaves every node in its operator's newest form, but with the opset that it came with.
// This sets the model's opsets to the oldest in which all those forms are valid, and restates the
// few nodes whose meaning depends on their opset. It fails on one that cannot be restated.
void UnifyOpsets(Model& model);

}  // namespace ortolan
