// Activations as attributes of the node that they were fused into, in the form that
// com.microsoft.FusedConv gives them: "activation" names one, and "activation_params" holds its
// parameters.
#pragma once

#include <optional>

#include "graph/node.h"
#include "mlas/vector/activation.h"

namespace ortolan::cpu {

// The kind is kNone if the node has no such attributes. Fails on an unknown name.
mlas::Activation ReadActivation(const Node& node);

// Those attributes, if the node is an activation of its input 0 that is computed in float32.
std::optional<Attributes> AsActivation(const Node& node);

// The function that a node applies to its input 0, whatever the element type. Nothing if mlas has
// no such function, or a parameter is not constant.
std::optional<mlas::Activation> UnaryFunctionOf(const Node& node);

// The same function in float64, for the kernels that mlas has no part in.
double Activate(const mlas::Activation& activation, double x);

}  // namespace ortolan::cpu
