// What a recurrent layer does to one sequence's state at one step, once the products are known.
#pragma once

#include <vector>

#include "graph/node.h"

namespace ortolan::cpu {

enum class CellKind : uint8_t { kRnn, kGru, kLstm };

// Rows of gates * hidden values, in the standard's order of gates and with their biases, and rows
// of `hidden` values of state.
template <typename T>
struct CellRows {
  int64_t hidden;
  T* from_input;  // The cell uses it up.
  const T* from_state;
  const T* peepholes;
  T* state;
  T* memory;  // An LSTM's cell state.
};

class Cell {
 public:
  Cell(const Node& node, CellKind kind, int direction);

  // True for a GRU whose candidate multiplies the state only after the reset gate has.
  bool resets_first() const { return resets_first_; }

  // For such a one: writes reset * state to `memory`. It reads only the first two gates.
  template <typename T>
  void Reset(const CellRows<T>& rows) const;

  template <typename T>
  void Step(const CellRows<T>& rows) const;

 private:
  // clang-format off
  enum class Kind : uint8_t {
    kSigmoid, kTanh, kRelu, kSoftsign, kSoftplus, kLeakyRelu, kThresholdedRelu, kElu, kAffine,
    kScaledTanh, kHardSigmoid
  };
  // clang-format on

  struct Function {
    template <typename T>
    T operator()(T x) const;

    template <typename T>
    void Apply(T* values, int64_t count) const;

    Kind kind;
    float alpha = 0;
    float beta = 0;
  };

  static std::vector<Function> ReadFunctions(const Node& node);

  // gate = function(clip(gate + addend))
  template <typename T>
  void Activate(int function, T* gate, const T* addend, int64_t count) const;

  template <typename T>
  void StepGru(const CellRows<T>& rows) const;
  template <typename T>
  void StepLstm(const CellRows<T>& rows) const;

  CellKind kind_;
  bool resets_first_;
  bool couples_gates_;
  float clip_;
  std::vector<Function> functions_;
  bool is_usual_;  // The math library has it as one fused loop.
};

}  // namespace ortolan::cpu
