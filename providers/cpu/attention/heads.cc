#include "cpu/attention/heads.h"

#include <cmath>
#include <limits>

namespace ortolan::cpu {

int64_t HeadCount(const Node& node, std::string_view attribute) {
  const int64_t count = node.Int(attribute);
  if (count <= 0 || count > std::numeric_limits<int32_t>::max()) {
    Fail("attribute ", attribute, " must be a positive count, but is ", count);
  }
  return count;
}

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

void CheckMask(const ShapeRule& rule, int input, const Shape& scores) {
  if (!rule.has_input(input)) return;

  rule.RequireRank(input, 0, static_cast<int>(scores.size()));
  const Shape& mask = rule.shape(input);
  for (size_t axis = 0; axis < mask.size(); ++axis) {
    if (mask[axis] != 1 && Differ(mask[axis], scores[scores.size() - mask.size() + axis])) {
      Fail(rule.Describe(input), ", does not broadcast to the scores, ", scores);
    }
  }
}

Extents ReadRows(Binding& binding, int input) {
  Extents strides = binding.ReadStrided(input);
  if (strides.empty() || strides.back() == 1 || binding.shape(input).back() == 1) return strides;
  return binding.ReadInOrder(input, RowMajorOrder(strides.size()));
}

ConstHeads ReadHeads(Binding& binding, int input, int64_t size) {
  const Extents strides = ReadRows(binding, input);
  if (strides.size() == 3) return {nullptr, strides[0], size, strides[1]};
  return {nullptr, strides[0], strides[1], strides[2]};
}

mlas::Heads<float> WriteHeads(Binding& binding, int64_t size) {
  const bool is_joined = binding.output_shape().size() == 3;
  const Extents strides =
      binding.WriteInOrder(0, is_joined ? AxisOrder{0, 1, 2} : AxisOrder{0, 2, 1, 3});
  return {nullptr, strides[0], size, strides[strides.size() - 2]};
}

ConstHeads PackedHeads(int64_t heads, int64_t length, int64_t size) {
  return {nullptr, heads * length * size, length * size, size};
}

ConstHeads BroadcastHeads(const Extents& shape, const Extents& strides) {
  const auto stride = [&](size_t from_end) -> int64_t {
    return from_end > shape.size() || shape.end()[-from_end] == 1 ? 0 : strides.end()[-from_end];
  };
  return {nullptr, stride(4), stride(3), stride(2)};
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

AttentionRunner::AttentionRunner(Binding& binding, const mlas::Attention& attention)
    : scratch_(
          binding.ReserveWorkerScratch(mlas::AttentionScratchFloats(attention) * sizeof(float))) {
  const double scores =
      static_cast<double>(attention.batch * attention.heads * attention.queries) * attention.keys;
  binding.Report("online softmax", 2 * scores * (attention.key_size + attention.value_size));
}

}  // namespace ortolan::cpu
