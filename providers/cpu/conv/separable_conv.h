// What the operator ortolan.SeparableConv shares with the rewrite that makes it.
//
// It is up to three convolutions in a row, with constant filters. Its inputs are the image, then a
// filter and a bias for each stage, then the last stage's residual. A stage's attributes are those
// of ortolan.Conv, behind the stage's prefix.
#pragma once

#include <string_view>

#include "graph/attributes.h"

namespace ortolan::cpu::separable {

enum Stage { kExpand, kDepthwise, kProject, kStageCount };

inline constexpr std::string_view kPrefixes[kStageCount] = {"expand_", "depthwise_", "project_"};

constexpr int FilterInput(int stage) { return 1 + 2 * stage; }
constexpr int BiasInput(int stage) { return 2 + 2 * stage; }
inline constexpr int kResidualInput = FilterInput(kStageCount);

// Whether a convolution with these attributes and this filter can be that stage.
bool Suits(int stage, const Attributes& attributes, const Extents& filter);

}  // namespace ortolan::cpu::separable
