#include "mlas/vector/cells.h"

#include "mlas/kernels/common/math.h"
#include "mlas/kernels/common/vector.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

void Lstm(const float* from_input, const float* from_state, size_t hidden, float* state,
          float* memory) {
  for (size_t i = 0; i < hidden; i += kLanes) {
    const size_t rest = hidden - i;
    const auto gate = [&](size_t index) {
      const size_t offset = index * hidden + i;
      return LoadUpTo(from_input + offset, rest) + LoadUpTo(from_state + offset, rest);
    };

    const Floats added = Sigmoid(gate(0)) * Tanh(gate(3));
    const Floats cell = MultiplyAdd(Sigmoid(gate(2)), LoadUpTo(memory + i, rest), added);
    StoreUpTo(memory + i, cell, rest);
    StoreUpTo(state + i, Sigmoid(gate(1)) * Tanh(cell), rest);
  }
}

void Gru(const float* from_input, const float* from_state, size_t hidden, float* state) {
  for (size_t i = 0; i < hidden; i += kLanes) {
    const size_t rest = hidden - i;
    const auto load = [&](const float* gates, size_t index) {
      return LoadUpTo(gates + index * hidden + i, rest);
    };

    const Floats update = Sigmoid(load(from_input, 0) + load(from_state, 0));
    const Floats reset = Sigmoid(load(from_input, 1) + load(from_state, 1));
    const Floats candidate = Tanh(MultiplyAdd(reset, load(from_state, 2), load(from_input, 2)));
    StoreUpTo(state + i, MultiplyAdd(update, load(state, 0), (1 - update) * candidate), rest);
  }
}

}  // namespace

constinit const CellKernels kCellKernels = {.lstm = Lstm, .gru = Gru};

}  // namespace ortolan::mlas::MLAS_ISA
