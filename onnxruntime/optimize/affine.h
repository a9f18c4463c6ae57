// Nodes that scale and shift each channel by constants, which the weights before them can take in.
#pragma once

#include <optional>

#include "optimize/rewrite.h"

namespace ortolan {

// The inputs of a product or a convolution after its data. The bias may be null.
struct WeightsAndBias {
  Edge* weights;
  Edge* bias;
};

// Those with which `product` computes what `node` makes of its output. That takes constant weights
// and bias, and a node that is a BatchNormalization or arithmetic with a constant for each channel.
// Channels run along `channel_axis` of the output, which may count from the end, and along
// `weight_axis` of the weights. Nothing if more than the rounding would change.
std::optional<WeightsAndBias> FoldAffine(Editor& editor, const Node& product, const Node& node,
                                         int channel_axis, int weight_axis);

}  // namespace ortolan
