// Attention on strided views: output = softmax(masks(softcap(scale * query x key^T))) x value.
// Keys and values are read where they lie, and the matrix of scores is never held whole.

#pragma once

#include <cstddef>
#include <cstdint>

#include "mlas/runtime/arithmetic.h"
#include "mlas/runtime/workers.h"

namespace ortolan::mlas {

// A view [batch][head][position][size] whose last axis is contiguous. A stride of zero repeats.
template <typename T>
struct Heads {
  T* data = nullptr;
  ptrdiff_t batch_stride = 0;
  ptrdiff_t head_stride = 0;
  ptrdiff_t position_stride = 0;

  T* Row(ptrdiff_t batch, ptrdiff_t head, ptrdiff_t position) const {
    return data + batch * batch_stride + head * head_stride + position * position_stride;
  }
};

// What a mask value m makes of a score s.
enum class MaskKind : uint8_t {
  kAdd,       // s + m
  kKeep,      // m != 0 ? s : fill
  kDrop,      // m != 0 ? fill : s
  kPenalize,  // m > 0 ? s : s + fill
};

struct AttentionMask {
  Heads<const float> values = {};  // [batch][head][query][key]; no mask if the data is null.
  bool repeats_over_keys = false;
  MaskKind kind = MaskKind::kAdd;
  float fill = 0;
};

inline constexpr size_t kMostMasks = 2;

// What a mask makes of a score of zero to hide its key: the highest that models use.
inline constexpr float kHidingLevel = -10000;

float Masked(const AttentionMask& mask, float score, float value);

// Which queries get zeros where a plain softmax would give NaN.
enum class ZeroRows : uint8_t {
  kNone,
  kMasked,     // Those whose every score is minus infinity.
  kUndefined,  // Also those with a score of NaN or infinity.
};

enum class ScoreStage : uint8_t { kScaled, kCapped, kMasked, kProbabilities };

// One batch entry's part of the keys: the first `key_count` may be seen, and query i stands at the
// position of key `query_position + i`.
struct AttentionSpan {
  int64_t key_count = 0;
  int64_t query_position = 0;
};

struct Attention {
  size_t batch = 0;
  size_t heads = 0;
  size_t key_heads = 0;  // Divides `heads`. Neighbouring query heads share a key and value head.
  size_t queries = 0;
  size_t keys = 0;
  size_t key_size = 0;
  size_t value_size = 0;

  Heads<const float> query = {};
  Heads<const float> key = {};
  Heads<const float> value = {};
  Heads<float> output = {};

  float scale = 1;
  float softcap = 0;  // If positive, a score s becomes softcap * tanh(s / softcap).
  AttentionMask masks[kMostMasks] = {};
  ZeroRows zero_rows = ZeroRows::kMasked;

  // Whether a value that is not finite reaches even the queries that give it no weight, as it does
  // in a plain product by the weights.
  bool sums_every_value = false;

  // `spans` has one for each batch entry. If it is null, `span` serves them all.
  AttentionSpan span = {};
  const AttentionSpan* spans = nullptr;

  // How far a query sees to each side of its own position; no limit if negative. Causal attention
  // has a right window of zero. Blocks of keys that no query of a tile sees cost nothing.
  int64_t left_window = -1;
  int64_t right_window = -1;

  // If set, [batch][query]: those before the first and after the last that is wanted may get zeros.
  const bool* wanted_queries = nullptr;

  // For each head, the score of one more key whose value is zero.
  const float* sinks = nullptr;

  // If set, `scores` receives the matrix [batch][head][query][key] as it is at `score_stage`.
  bool reports_scores = false;
  ScoreStage score_stage = ScoreStage::kScaled;
  float unseen_score = -__builtin_inff();  // What kMasked reports outside the span and window.
  float* scores = nullptr;

  // kWords is taken where this CPU has it and there are enough queries.
  Arithmetic arithmetic = Arithmetic::kPlain;
};

// The one that it really takes. Only sizes and `reports_scores` matter besides.
Arithmetic ArithmeticOf(const Attention& attention);

// The scratch that each worker needs: a whole number of cache lines. It depends on no more
// than that does.
size_t AttentionScratchFloats(const Attention& attention);

// `scratch` holds that much for each worker. The result does not depend on the number of workers.
void Attend(const Attention& attention, float* scratch, Workers& workers);

}  // namespace ortolan::mlas
