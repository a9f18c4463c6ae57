// Nodes that scale and shift each channel by constants, which the weights before them can take in.
#pragma once

#include <optional>

#include "optimize/rewrite.h"

namespace ortolan {

// x * scale + shift. Each is a constant with one element for each channel, or null. They are
// float32 for narrower floats, so that folding rounds only once.
struct Affine {
  Edge* scale = nullptr;
  Edge* shift = nullptr;
};

// What `node` does to its input `x`, if it is a BatchNormalization, or arithmetic with a finite
// constant that varies at most along `axis`, which has `channels` entries. A negative axis counts
// from the end.
std::optional<Affine> AsAffine(Editor& editor, const Node& node, const Edge* x, int axis,
                               int64_t channels);

// The constant weights, scaled along their `axis`.
Edge* ScaledWeights(Editor& editor, Edge* weights, int axis, const Affine& affine);

// The bias, a constant list or null, after the transform. It is null if nothing is added.
Edge* TransformedBias(Editor& editor, Edge* bias, ElementType type, const Affine& affine);

}  // namespace ortolan
