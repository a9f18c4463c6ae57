// The cells of recurrent layers with their usual activations. A gate's argument is the sum of its
// rows in `from_input` and `from_state`, which hold one row of `hidden` values for each gate.

#pragma once

#include <cstddef>

#include "mlas/runtime/dispatch.h"

namespace ortolan::mlas {

struct CellKernels {
  // The gates are input, output, forget and candidate.
  void (*lstm)(const float* from_input, const float* from_state, size_t hidden, float* state,
               float* memory);

  // The gates are update, reset and candidate. The reset gate scales the candidate's `from_state`.
  void (*gru)(const float* from_input, const float* from_state, size_t hidden, float* state);
};

}  // namespace ortolan::mlas
