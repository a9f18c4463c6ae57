#include "mlas/vector/cells.h"

#include <cmath>

#include "mlas/harness.h"

namespace ortolan::mlas {
namespace {

float Sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

MLAS_TEST_SUITE(CellTest);

TEST_P(CellTest, LstmFollowsItsEquations) {
  for (const size_t hidden : {1, 7, 16, 35}) {
    const Guarded<float> a(RandomFloats(4 * hidden, 1, -4, 4));
    const Guarded<float> b(RandomFloats(4 * hidden, 2, -4, 4));
    const Guarded<float> memory(RandomFloats(hidden, 3));
    const Guarded<float> state(hidden);

    std::vector<float> memories;
    std::vector<float> states;
    for (size_t i = 0; i < hidden; ++i) {
      const auto gate = [&](size_t index) { return a[index * hidden + i] + b[index * hidden + i]; };
      memories.push_back(Sigmoid(gate(2)) * memory[i] + Sigmoid(gate(0)) * std::tanh(gate(3)));
      states.push_back(Sigmoid(gate(1)) * std::tanh(memories.back()));
    }

    ActiveKernels().cells->lstm(a.data(), b.data(), hidden, state.data(), memory.data());
    EXPECT_TRUE(AllClose(memory.span(), memories, 2e-6F));
    EXPECT_TRUE(AllClose(state.span(), states, 2e-6F));
  }
}

TEST_P(CellTest, GruFollowsItsEquations) {
  for (const size_t hidden : {1, 7, 16, 35}) {
    const Guarded<float> a(RandomFloats(3 * hidden, 1, -4, 4));
    const Guarded<float> b(RandomFloats(3 * hidden, 2, -4, 4));
    const Guarded<float> state(RandomFloats(hidden, 3));

    std::vector<float> states;
    for (size_t i = 0; i < hidden; ++i) {
      const float update = Sigmoid(a[i] + b[i]);
      const float reset = Sigmoid(a[hidden + i] + b[hidden + i]);
      const float candidate = std::tanh(a[2 * hidden + i] + reset * b[2 * hidden + i]);
      states.push_back((1 - update) * candidate + update * state[i]);
    }

    ActiveKernels().cells->gru(a.data(), b.data(), hidden, state.data());
    EXPECT_TRUE(AllClose(state.span(), states, 2e-6F));
  }
}

}  // namespace
}  // namespace ortolan::mlas
