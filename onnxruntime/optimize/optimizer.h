// Runs rewrites over a graph and its bodies.
#pragma once

#include <span>
#include <string>

#include "execute/provider.h"
#include "optimize/analyzer.h"
#include "optimize/rewrite.h"

namespace ortolan {

// The rewrites whose results are standard ONNX, in the order in which they run.
std::span<const Rewrite> StandardRewrites();

void ApplyRewrite(const Rewrite& rewrite, Graph& graph, const Analyzer& analyzer,
                  Precision precision);

// Makes the readers of a node read an earlier one that computes the same, and those of a small
// constant read an equal one.
void MergeDuplicates(Graph& graph, const Providers& providers);

}  // namespace ortolan
