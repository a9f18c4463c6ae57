// The notation of Einsum.
#pragma once

#include <string>
#include <vector>

#include "base/shape.h"

namespace ortolan::cpu {

// An equation with each ellipsis spelled out. Its axes are the labels from 0 on; letters follow.
struct Labels {
  std::vector<AxisOrder> inputs;
  AxisOrder output;
  Shape sizes;
};

// Lists of labels, one after another.
AxisOrder Joined(std::initializer_list<AxisOrder> parts);

class Equation {
 public:
  explicit Equation(const std::string& text);

  // Fails if operands of these shapes do not fit.
  Labels Apply(const std::vector<Shape>& shapes) const;

 private:
  int64_t InputUses(char letter, size_t inputs) const;
  std::string ImpliedOutput() const;
  void CheckOutput() const;
  int64_t EllipsisRank(size_t input, const Shape& shape) const;
  AxisOrder Spell(const std::string& term, int64_t rank, int64_t widest) const;

  std::string text_;
  std::vector<std::string> terms_;  // The inputs, then the output. An ellipsis is one dot.
  std::string letters_;
  bool has_output_ = false;
};

}  // namespace ortolan::cpu
