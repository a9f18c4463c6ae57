// The phase in which an operator turns constants into the form that it computes with.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "execute/operands.h"
#include "execute/shortcuts.h"
#include "graph/node.h"
#include "mlas/runtime/workers.h"

namespace ortolan {

class Program;

// Operators are prepared once each, several at a time on different threads. Shapes are as far known
// as the load could infer them. constant() may point into the model file at any byte offset, so
// read it with unaligned loads or through Tensor::Aligned, and keep only what Pack returns or a
// Clone.
class Preparation : public Operands {
 public:
  using Operands::Operands;
  virtual ~Preparation() = default;

  virtual const Node& node() const = 0;

  // Null if the rank is unknown.
  const Shape* shape(int input) const {
    return value_type(input).shape ? &*value_type(input).shape : nullptr;
  }

  // Returns `bytes` bytes, aligned to a cache line, that `fill` has written from the constant
  // `input`. Nodes that pack one constant in one format share the result, so `format` must name
  // everything else that the result depends on.
  virtual std::shared_ptr<const void> Pack(int input, std::string_view format, size_t bytes,
                                           mlas::FunctionRef<void(void* packed)> fill) = 0;

  // Says that the operator has all it needs of a constant input. Later phases see the input's type
  // and shape but not its elements, whose memory is given back if no other node reads them.
  virtual void Release(int input) = 0;

  // Says that every call will read a constant input of narrow floats as float32. It is then kept in
  // that type alone.
  virtual void Widen(int input) = 0;

  // Whether the caller left the named technique switched on, as for a rewrite.
  virtual bool IsEnabled(std::string_view technique) const = 0;

  virtual Precision precision() const = 0;

  // For a random operator without a seed of its own, if the session has one. It differs by node.
  virtual std::optional<uint64_t> seed() const = 0;

  // Whether the product by a constant input may take a shortcut that mixes its other operand.
  bool MayMixInputs(int weights) const {
    return ShortcutGuard(precision(), *constant(weights), *node().output()).MayMixInputs();
  }

  // Compiles the graph in an attribute.
  virtual std::shared_ptr<const Program> Compile(std::string_view attribute) = 0;
};

}  // namespace ortolan
