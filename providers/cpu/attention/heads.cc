#include "cpu/attention/heads.h"

#include <cmath>
#include <limits>

#include "cpu/common/arithmetic.h"

namespace ortolan::cpu {

HeadShape ShapeOfHeads(const ShapeRule& rule, int input, int64_t heads) {
  rule.RequireRank(input, 3, 4);
  const Shape& shape = rule.shape(input);
  if (shape.size() == 4) return {shape[0], shape[1], shape[2], shape[3]};

  if (heads <= 0) Fail(rule.Describe(input), ", needs an attribute that counts its heads");
  if (shape[2].known() && shape[2].value() % heads != 0) {
    Fail(rule.Describe(input), ", does not divide into ", heads, " heads");
  }
  return {shape[0], heads, shape[1], DivideExactly(shape[2], heads)};
}

void CheckHeads(const HeadShape& query, const HeadShape& key, const HeadShape& value) {
  Unify(Unify(query.batch, key.batch, "the batch sizes"), value.batch, "the batch sizes");
  Unify(query.size, key.size, "the head sizes of query and key");
  Unify(key.length, value.length, "the lengths of key and value");

  const Dim shared = Unify(key.heads, value.heads, "the head counts of key and value");
  if (!query.heads.known() || !shared.known() || query.heads == shared) return;
  if (shared == 0 || query.heads.value() % shared.value() != 0) {
    Fail(query.heads, " query heads do not divide among ", shared, " key heads");
  }
}

Extents ReadRows(Binding& binding, int input) {
  Extents strides = binding.ReadStrided(input);
  if (strides.empty() || strides.back() == 1 || binding.shape(input).back() == 1) return strides;
  return binding.ReadInOrder(input, RowMajorOrder(strides.size()));
}

ConstHeads ReadHeads(Binding& binding, int input, int64_t size) {
  const Extents strides = ReadRows(binding, input);
  if (strides.size() == 3) return HeadLayout(strides[0], size, strides[1]);
  return HeadLayout(strides[0], strides[1], strides[2]);
}

mlas::Heads<float> WriteHeads(Binding& binding, int64_t size) {
  const bool is_joined = binding.output_shape().size() == 3;
  const Extents strides =
      binding.WriteInOrder(0, is_joined ? AxisOrder{0, 1, 2} : AxisOrder{0, 2, 1, 3});
  return At<float>(HeadLayout(strides[0], size, strides[strides.size() - 2]), nullptr);
}

ConstHeads PackedHeads(int64_t heads, int64_t length, int64_t size) {
  return HeadLayout(heads * length * size, length * size, size);
}

ConstHeads BroadcastHeads(const Extents& shape, const Extents& strides) {
  const auto stride = [&](int from_end) -> int64_t {
    return from_end > std::ssize(shape) || shape.end()[-from_end] == 1 ? 0
                                                                       : strides.end()[-from_end];
  };
  return HeadLayout(stride(4), stride(3), stride(2));
}

mlas::AttentionMask ReadMask(Binding& binding, int input, mlas::MaskKind kind, float fill) {
  if (!binding.has_input(input)) return {};

  binding.ReadAs(input, ElementType::kFloat32);
  const Extents& shape = binding.shape(input);
  Extents strides = binding.ReadStrided(input);
  const bool repeats = shape.empty() || shape.back() == 1 || strides.back() == 0;
  if (!repeats) strides = ReadRows(binding, input);
  return {BroadcastHeads(shape, strides), repeats, kind, fill};
}

float ScaleOrDefault(float scale, int64_t key_size) {
  return scale != 0 ? scale : 1 / std::sqrt(static_cast<float>(key_size));
}

// Bytes would cost the weights, most of which are tiny, all their digits.
void AttendingKernel::Prepare(Preparation& preparation) {
  if (preparation.precision() >= Precision::kFast &&
      MayRoundOtherwise(preparation.precision(), *preparation.node().output())) {
    arithmetic_ = mlas::Arithmetic::kWords;
  }
}

AttentionRunner::AttentionRunner(Binding& binding, mlas::Attention attention,
                                 mlas::Arithmetic arithmetic)
    : arithmetic_(arithmetic) {
  attention.arithmetic = arithmetic;

  // The scratch is at most a head's keys and values and a tile's rows. Keys that are a broadcast
  // take no memory, so only this check keeps its size from overflowing.
  constexpr int64_t kMostTileRows = 256;
  ByteSize(
      ElementType::kFloat32,
      Extents{static_cast<int64_t>(attention.keys) + kMostTileRows,
              static_cast<int64_t>(attention.key_size + attention.value_size) + kMostTileRows});
  scratch_ = binding.ReserveWorkerScratch(mlas::AttentionScratchFloats(attention) * sizeof(float));

  const double scores =
      static_cast<double>(attention.batch * attention.heads * attention.queries) * attention.keys;
  ReportProduct(binding, "online softmax", 2 * scores * (attention.key_size + attention.value_size),
                mlas::ArithmeticOf(attention));
}

}  // namespace ortolan::cpu
