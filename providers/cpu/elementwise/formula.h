// A few elementwise steps, run as one pass over tiles that stay in L1. Every elementwise operator
// is a formula, most of them of one step, and so is a fused chain of them.
#pragma once

#include <initializer_list>
#include <span>

#include "base/copy/tile_mover.h"
#include "base/copy/walk.h"
#include "cpu/elementwise/tile_loop.h"
#include "execute/operator.h"

namespace ortolan::cpu {

class Formula {
 public:
  static constexpr int kMostInputs = Walk::kMostOperands - 1;

  // The number of an input, or from kMostInputs on, the result of a step.
  using Term = int;

  struct Step {
    TileLoop loop;
    absl::InlinedVector<Term, TileLoop::kMostInputs> arguments;
  };

  Formula() = default;
  Formula(const TileLoop& loop, std::initializer_list<Term> arguments) { Apply(loop, arguments); }

  // Appends a step. The last one gives the result of the formula.
  Term Apply(const TileLoop& loop, std::span<const Term> arguments);
  Term Apply(const TileLoop& loop, std::initializer_list<Term> arguments) {
    return Apply(loop, std::span(arguments));
  }

  std::span<const Step> steps() const { return steps_; }
  bool Reads(int input) const;

 private:
  absl::InlinedVector<Step, 2> steps_;
};

// A formula for one set of shapes and layouts.
class FormulaPass {
 public:
  // The inputs are broadcast to the output, which is packed. The pass reserves its own scratch.
  FormulaPass(Binding& binding, const Formula& formula, std::span<const Placement> inputs,
              const Placement& output);

  void Run(const Frame& frame, std::span<const void* const> inputs, void* output) const;

 private:
  static constexpr int kNoBuffer = -1;

  struct Input {
    int64_t element_size;
    TileMover gather = nullptr;  // Into `buffer`, if a step cannot read it where it lies.
    int buffer = kNoBuffer;
  };

  struct Step : Formula::Step {
    int buffer = kNoBuffer;  // The last step writes the output instead.
    bool is_one_row = true;  // Whether the rows of every argument follow each other.
  };

  TileStrides StridesOf(size_t input) const;
  bool FollowsOn(size_t input) const;
  bool NeedsGathering(int input) const;
  int AssignBuffers();
  void RunTiles(int64_t begin, int64_t end, std::span<const void* const> inputs, std::byte* output,
                std::byte* buffers) const;

  Walk walk_;  // Over the inputs, and then the output.
  absl::InlinedVector<Input, 2> inputs_;
  absl::InlinedVector<Step, 1> steps_;
  int64_t output_element_size_;
  size_t buffer_bytes_ = 0;
  Scratch buffers_;
};

}  // namespace ortolan::cpu
