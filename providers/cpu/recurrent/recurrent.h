// RNN, GRU and LSTM, apart from the form that their weights have.
#pragma once

#include <memory>
#include <vector>

#include "cpu/linear/projection.h"
#include "cpu/recurrent/recurrent_cell.h"

namespace ortolan::cpu {

// One product takes the inputs of all steps through their weights. Each step then needs only the
// product with the state, and the cell. The two directions share nothing, and may run side by side.
class Recurrent : public Kernel {
 public:
  enum Input { kInput, kWeights, kStateWeights, kBias, kLengths, kState, kMemory, kPeepholes };
  enum Output { kSequence, kLastState, kLastMemory };

  void InferShapes(ShapeRule& rule) const override;
  Call Bind(Binding& binding) const override;

 protected:
  // Each is a stack with one matrix for each direction.
  struct Products {
    std::shared_ptr<const BoundProjection> input;
    std::shared_ptr<const BoundProjection> state;
    std::shared_ptr<const BoundProjection> candidate;  // If the cell resets first: its last gate.
  };

  // The standard's weights are [directions, gates * hidden, depth]. With `depth_first`, their last
  // two axes are exchanged.
  Recurrent(const Node& node, CellKind kind, bool depth_first = false);

  virtual Products BindProducts(Binding& binding) const = 0;

  int64_t gates() const { return gates_; }
  bool resets_first() const { return cells_[0].resets_first(); }

 private:
  struct Plan;

  template <typename T>
  void RunDirection(const Plan& plan, const Frame& frame, int direction,
                    mlas::Workers& workers) const;

  int64_t gates_;
  int64_t hidden_;  // Zero if the attribute is absent.
  bool depth_first_;
  bool batch_first_;
  bool starts_reversed_;
  std::vector<Cell> cells_;  // One for each direction.
};

}  // namespace ortolan::cpu
