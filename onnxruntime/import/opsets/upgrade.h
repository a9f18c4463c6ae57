// Rewrites old forms of operators to the newest, so that a kernel implements one form.
#pragma once

#include <vector>

#include "graph/graph.h"

namespace ortolan {

// Takes a node that has just been added, whose outputs nothing reads yet. It may add nodes around
// it, and returns the edges that stand for its outputs.
std::vector<Edge*> Upgrade(Graph& graph, Node& node);

}  // namespace ortolan
