// The contract between Attend and its kernels, and the kernel of rotary position embeddings.

#pragma once

#include "mlas/attention/attention.h"
#include "mlas/gemm/converted_kernels.h"
#include "mlas/runtime/dispatch.h"

namespace ortolan::mlas {

// One query of one head. It sees the keys from `first_key` up to `end_key`.
struct QueryRow {
  const float* query;
  const float* masks[kMostMasks];
  const float* sink;
  float* output;
  float* scores;
  size_t first_key;
  size_t end_key;
};

// A head's keys and values as converted rows: one for each key, and for each block of kKeyBlock
// keys one for each element of the values. Queries and weights then become pieces.
struct ConvertedHead {
  const ConvertingKernels* kernels;
  size_t key_count;

  const std::byte* keys;
  size_t key_bytes;
  float* key_steps;

  const std::byte* values;
  size_t value_bytes;
  float* value_steps;  // For each key.

  // Room for the pieces of kWideTileRows queries, and for one piece of weights.
  std::byte* query_pieces;
  std::byte* weight_piece;
};

// Queries that share a key and value head. None sees a key outside `first_key` to `end_key`.
struct AttentionTile {
  const QueryRow* rows;
  size_t row_count;
  const float* keys;
  const float* values;
  ptrdiff_t key_stride;
  ptrdiff_t value_stride;
  size_t first_key;
  size_t end_key;
  float* scratch;

  // Values are summed before they are divided by the sum of their weights, and that may overflow.
  // The weights are first multiplied by this power of two, which changes no digit.
  float shrink = 1;

  // For the wide kernel: a score that every query must exceed.
  float least_maximum = -__builtin_inff();

  // If set, the wide kernel multiplies by these.
  const ConvertedHead* converted = nullptr;
};

inline constexpr size_t kWideTileRows = 64;
inline constexpr size_t kNarrowTileRows = 8;

// A multiple of every tile height and vector width. Its scores for 64 queries take 24 KB.
inline constexpr size_t kKeyBlock = 96;

// With room for a mask to be applied in whole vectors from any key on.
inline constexpr size_t kScoreRows = kKeyBlock + 16;

// Turns each pair (a, b) to (a cos - b sin, a sin + b cos). Pair i is elements i and `pairs + i`,
// or 2i and 2i + 1 if they are interleaved. The rest of the `size` elements stay as they are.
struct Rotation {
  size_t size = 0;
  size_t pairs = 0;
  bool interleaved = false;
  const float* cosines = nullptr;
  const float* sines = nullptr;
};

struct AttentionKernels {
  size_t lanes;

  // The two attend to a tile, and return whether all its sums were finite and its maxima high
  // enough.
  //
  // This gives each query a lane. Scratch: kWideTileRows * (key_size + value_size + kScoreRows).
  bool (*attend_wide)(const Attention& attention, const AttentionTile& tile);

  // For too few queries to fill a vector, and to report scores. Scratch: row_count * keys.
  bool (*attend_narrow)(const Attention& attention, const AttentionTile& tile);

  // The output may be the input.
  void (*rotate)(const Rotation& rotation, const float* input, float* output);
};

}  // namespace ortolan::mlas
