// Decides which provider runs which nodes.
#pragma once

#include <vector>

#include "execute/provider.h"
#include "graph/graph.h"
#include "partition/choices.h"

namespace ortolan {

// Offers the nodes of an analyzed graph, and of its bodies, to each plug-in in turn. Every group
// that one compiles becomes a single node, and a provider for those nodes is added to `providers`.
// What is left stays with the providers that were there.
std::vector<Verdict> Partition(Graph& graph, Providers& providers, const PartitionOptions& options);

}  // namespace ortolan
