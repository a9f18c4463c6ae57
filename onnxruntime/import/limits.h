// What a model may not exceed. docs/limits.md lists these for users.
#pragma once

#include <cstdint>

namespace ortolan {

// Of bodies and function calls together. Real models stay below ten.
inline constexpr int kDeepestNesting = 64;

// protobuf's own limit, and the bodies that it always leaves room for: each takes three messages.
inline constexpr int kDeepestMessage = 100;
inline constexpr int kDeepestBodies = 30;

// The operator with the most, TreeEnsembleClassifier, has 23.
inline constexpr int kMostAttributes = 256;

// Each body of a node gets every value that any of them captures. If has two.
inline constexpr int kMostBodies = 8;

// A few functions that each call the next twice would otherwise expand without bound.
inline constexpr uint64_t kMostInlinedNodes = 1'000'000;
inline constexpr uint64_t kMostInlinedBytes = uint64_t{512} << 20;

// Of all sparse tensors once they are dense: what protobuf could have held in that form.
inline constexpr uint64_t kMostDenseBytes = uint64_t{2} << 30;

}  // namespace ortolan
