// What it takes to be an operator. docs/adding-an-operator.md has an example.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "base/error.h"
#include "execute/binding.h"
#include "execute/evaluation.h"
#include "execute/operands.h"
#include "execute/preparation.h"
#include "graph/node.h"

namespace ortolan {

// A set of input positions, one bit each.
template <typename... Positions>
constexpr uint32_t InputSet(Positions... positions) {
  return ((uint32_t{1} << positions) | ...);
}

struct Traits {
  // Inputs whose elements decide the shapes of the outputs, such as Reshape's second. Their
  // elements are known at bind, and a plan is kept for each value that they take.
  uint32_t deciding_inputs = 0;

  // Inputs of which only the shape matters, such as Shape's.
  uint32_t measured_inputs = 0;

  // Equal inputs may give different outputs, so the node is never folded or merged with another.
  bool is_random = false;

  // Output 0 is the inputs side by side along axis 1. The engine may then have them made in their
  // places, and the call must leave an input alone that is already there.
  bool joins_channels = false;

  // Output 0 is a view that repeats its input, and takes no memory however large it is.
  bool repeats_input = false;

  // Its call has state, so each of several concurrent runs binds one of its own.
  bool has_exclusive_call = false;

  // Its Bind may call ForbidSkippingRows.
  bool guards_rows = false;

  // Outputs that are an input with a few elements changed, such as a key-value cache. If a caller
  // gives one buffer for both, the kernel notices, and writes only the changes.
  struct Update {
    int input = -1;
    int output = -1;
  };
  Update updates[2] = {};
};

// The constructor takes a `const Node&` and reads attributes. It runs more than once per node, so
// it leaves heavy work to Prepare, and it keeps no reference to the node. After Prepare an operator
// is shared by concurrent runs.
class Operator {
 public:
  virtual ~Operator() = default;

  virtual Traits traits() const { return {}; }

  // By default every output has the element type of input 0.
  virtual void InferTypes(TypeRule& rule) const;

  virtual void InferShapes(ShapeRule& rule) const = 0;

  // Skipped for a node that is evaluated only once, to fold it. So Bind must also work without it.
  virtual void Prepare(Preparation&) {}
};

// An operator on tensors whose output shapes follow from the input shapes and the deciding inputs.
// Its calls are planned ahead and share one arena. Nearly every operator is one.
class Kernel : public Operator {
 public:
  // Returns the call, or an empty one if every output is a view. It is skipped if every output is
  // empty; inputs may be empty even so.
  virtual Call Bind(Binding& binding) const = 0;
};

// An operator whose output shapes depend on data (NonZero), that handles sequences, maps or
// optionals, or that runs a body. It runs between planned segments, and allocates its outputs. Its
// shape rule runs only at load, if at all, so Evaluate checks its inputs itself.
class DynamicKernel : public Operator {
 public:
  void InferShapes(ShapeRule&) const override {}

  virtual void Evaluate(const Evaluation& evaluation) const = 0;
};

// One row of a table of operators. A factory may return null for a form of the operator that it
// leaves to the function body in the ONNX standard.
struct OperatorRow {
  std::string_view op;  // As in Node::op.
  std::unique_ptr<Operator> (*create)(const Node&);
};
using OperatorRows = std::span<const OperatorRow>;

// The factory that calls T(node, arguments...), or T(arguments...) if T reads no attributes.
template <typename T, auto... kArguments>
std::unique_ptr<Operator> Make(const Node& node) {
  if constexpr (std::is_constructible_v<T, const Node&, decltype(kArguments)...>) {
    return std::unique_ptr<Operator>(new T(node, kArguments...));
  } else {
    return std::unique_ptr<Operator>(new T(kArguments...));
  }
}

}  // namespace ortolan
