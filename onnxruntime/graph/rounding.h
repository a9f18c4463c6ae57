// Where in a graph it matters how a value was rounded.
#pragma once

#include "graph/graph.h"

namespace ortolan {

// Whether the least change of a floating-point input can change the result by a whole step: Floor,
// a comparison, a Cast to integers.
bool Jumps(const Node& node);

// Sets Edge::feeds_jump throughout an analyzed graph and its bodies.
void MarkJumps(Graph& graph);

// Likewise for Edge::feeds_logarithm.
void MarkLogarithms(Graph& graph);

// Kernels compute 16-bit floats in float32. Whether the readers of such a value may take that as it
// is: all of them will, and none of them needs to find the 16-bit number.
bool MayStayWide(const Edge& edge);

}  // namespace ortolan
