// Gathers the nodes that one provider claims into groups.
#pragma once

#include <vector>

#include "graph/graph.h"
#include "mlas/runtime/workers.h"

namespace ortolan {

using NodeGroup = std::vector<Node*>;

// Returns groups that can each be replaced by one node without making a cycle, and of which no two
// could be merged without making one. The graph is reordered so that each group's nodes are
// adjacent.
//
// A node's level is the greatest number of times that a path to it leaves the claimed nodes, and a
// group is the claimed nodes of one level. No edge leads to a lower level, nor from a claimed node
// to another one of its own level through an unclaimed one: so there is no cycle. And each group is
// reached from the one before it through an unclaimed node: so no two can be merged.
std::vector<NodeGroup> FindGroups(Graph& graph, mlas::FunctionRef<bool(const Node&)> is_claimed);

}  // namespace ortolan
