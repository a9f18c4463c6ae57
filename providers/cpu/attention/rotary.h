// Rotary position embeddings, for their own operators and for attention that applies them itself.
#pragma once

#include "cpu/attention/heads.h"

namespace ortolan::cpu {

struct Rotary {
  int64_t batch = 0;
  int64_t heads = 0;
  int64_t length = 0;
  int64_t size = 0;
  int64_t pairs = 0;  // The first 2 * pairs elements of a head turn.
  bool interleaved = false;

  // Two inputs of `table_rows` rows, whose starts lie `table_stride` apart.
  int cosine_input = 0;
  int sine_input = 0;
  int64_t table_rows = 0;
  int64_t table_stride = 0;
};

// Turns each token by the angles in the row that `position` names, and fails if there is none such.
// The output may be the input.
void Rotate(const Frame& frame, const Rotary& rotary, const ConstHeads& input,
            const mlas::Heads<float>& output,
            mlas::FunctionRef<int64_t(int64_t batch, int64_t token)> position);

// The position `steps` after `first`. It saturates, since `first` may come from data.
int64_t PositionAfter(int64_t first, int64_t steps);

}  // namespace ortolan::cpu
