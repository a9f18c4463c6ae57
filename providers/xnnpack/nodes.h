// The nodes that the XNNPACK provider takes, and their translation to its subgraph API. Every value
// that is not a constant is a float32 image, held channels-last.
#pragma once

#include <xnnpack.h>

#include <span>
#include <vector>

#include "ortolan/provider.h"

namespace ortolan::xnnpack {

// Null if the node can be translated.
const char* ReasonToDecline(const OrtolanGraph& graph, const OrtolanNode& node);

// A convolution's weights with the input channels innermost; empty for any other node.
std::vector<float> ArrangeFilter(const OrtolanGraph& graph, const OrtolanNode& node);

// `ids` has XNNPACK's number for each value that is not a constant.
xnn_status Define(xnn_subgraph_t subgraph, const OrtolanGraph& graph, const OrtolanNode& node,
                  std::span<const uint32_t> ids, const std::vector<float>& filter);

}  // namespace ortolan::xnnpack
