#include "cpu/ml/common.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "mlas/vector/elementwise.h"

namespace ortolan::cpu {
namespace {

Tensor TextList(std::span<const std::string> strings) {
  Tensor list(ElementType::kString, {std::ssize(strings)});
  for (size_t i = 0; i < strings.size(); ++i) list.SetText(i, strings[i]);
  return list;
}

Tensor AsList(const Node& node, const Attribute& attribute) {
  const Attribute::Content& content = attribute.content;
  if (const auto* list = std::get_if<Extents>(&content)) return Tensor::List(*list);
  if (const auto* list = std::get_if<std::vector<float>>(&content)) return Tensor::List(*list);
  if (const auto* list = std::get_if<std::vector<std::string>>(&content)) return TextList(*list);
  if (const auto* one = std::get_if<int64_t>(&content)) return Tensor::Scalar(*one).Reshaped({1});
  if (const auto* one = std::get_if<float>(&content)) return Tensor::Scalar(*one).Reshaped({1});
  if (const auto* one = std::get_if<std::string>(&content)) return TextList({one, 1});

  const Tensor data = node.Data(attribute.name);
  return data.Clone().Reshaped({data.size()});
}

template <typename T>
void Softmax(std::span<T> scores, bool keeps_zeros) {
  constexpr T kZero = 1e-7;
  const T largest = std::ranges::max(scores);
  T total = 0;
  for (T& score : scores) {
    score = keeps_zeros && std::abs(score) <= kZero ? 0 : std::exp(score - largest);
    total += score;
  }
  for (T& score : scores) score /= total;
}

// Winitzki's approximation of the inverse error function, as in the standard's reference.
double Probit(double probability) {
  constexpr double kShape = 0.147;
  const double x = 2 * probability - 1;
  const double logarithm = std::log((1 - x) * (1 + x));
  const double middle = 2 / (std::numbers::pi * kShape) + logarithm / 2;
  const double square = std::sqrt(middle * middle - logarithm / kShape) - middle;
  return std::copysign(std::sqrt(2 * square), x);
}

}  // namespace

std::span<const int64_t> IntegerList(const Node& node, std::string_view name) {
  const Attribute* attribute = node.Find(name);
  if (attribute == nullptr) return {};

  const auto* list = std::get_if<Extents>(&attribute->content);
  if (list == nullptr) Fail("the attribute ", name, " must be a list of integers");
  return *list;
}

Tensor FindList(const Node& node, std::initializer_list<std::string_view> names) {
  Tensor list;
  for (const std::string_view name : names) {
    const Attribute* attribute = node.Find(name);
    if (attribute != nullptr && (!list || list.size() == 0)) list = AsList(node, *attribute);
  }
  return list;
}

Tensor RequireList(const Node& node, std::initializer_list<std::string_view> names) {
  Tensor list = FindList(node, names);
  if (!list) Fail("one of the attributes ", names, " is needed");
  return list;
}

Dim RowCount(const ShapeRule& rule) {
  rule.RequireRank(0, 1, 2);
  return rule.rank(0) == 2 ? rule.shape(0)[0] : 1;
}

int64_t RowCount(const Binding& binding) { return binding.rank(0) == 2 ? binding.shape(0)[0] : 1; }

PostTransform ReadPostTransform(const Node& node) {
  return node.Choice<PostTransform>("post_transform",
                                    {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"});
}

template <typename T>
void Transform(PostTransform transform, T* scores, int64_t rows, int64_t columns) {
  const std::span<T> all(scores, rows * columns);
  switch (transform) {
    case PostTransform::kNone:
      break;
    case PostTransform::kLogistic:
      if constexpr (std::is_same_v<T, float>) {
        mlas::Activate({mlas::ActivationKind::kSigmoid}, scores, scores, all.size());
      } else {
        for (T& score : all) score = 1 / (1 + std::exp(-score));
      }
      break;
    case PostTransform::kProbit:
      for (T& score : all) score = static_cast<T>(Probit(score));
      break;
    default:
      for (size_t first = 0; first < all.size(); first += columns) {
        Softmax(all.subspan(first, columns), transform == PostTransform::kSoftmaxZero);
      }
  }
}

template void Transform(PostTransform, float*, int64_t, int64_t);
template void Transform(PostTransform, double*, int64_t, int64_t);

ClassLabels::ClassLabels(const Node& node)
    : labels_(
          RequireList(node, {"classlabels_strings", "classlabels_ints", "classlabels_int64s"})) {
  if (labels_.size() == 0) Fail("there are no class labels");
}

void ClassLabels::InferTypes(TypeRule& rule) const {
  if (!rule.has_output(0) || !rule.has_output(1)) Fail("both outputs, Y and Z, are needed");
  rule.SetType(0, labels_.type());
  rule.SetType(1, ElementType::kFloat32);
}

void ClassLabels::InferShapes(ShapeRule& rule, int64_t score_columns) {
  rule.SetShape(0, {RowCount(rule)});
  rule.SetShape(1, {RowCount(rule), score_columns});
}

void ClassLabels::Write(const Frame& frame, int64_t row, int64_t label) const {
  if (labels_.type() == ElementType::kString) {
    frame.output<Text>()[row] = labels_.data<Text>()[label];
  } else {
    frame.output<int64_t>()[row] = labels_.data<int64_t>()[label];
  }
}

AffineMap::AffineMap(const mlas::RightMatrix& matrix, std::span<const float> bias)
    : memory_(ElementType::kFloat32, Extents(1, mlas::PackedFloats(matrix.depth, matrix.columns))),
      bias_(bias.begin(), bias.end()) {
  if (!bias.empty() && bias.size() != matrix.columns) {
    Fail("there are ", bias.size(), " intercepts for ", matrix.columns, " scores");
  }
  mlas::Workers this_thread;
  matrix_ = mlas::PackMatrix(matrix, memory_.mutable_data<float>(), this_thread);
}

void AffineMap::Apply(const float* input, size_t input_stride, size_t rows, float* output,
                      size_t output_stride) const {
  mlas::Workers this_thread;
  mlas::Multiply({.rows = rows,
                  .left = input,
                  .left_stride = input_stride,
                  .right = matrix_,
                  .output = output,
                  .output_stride = output_stride,
                  .epilogue = {.bias = bias_.empty() ? nullptr : bias_.data()}},
                 this_thread);
}

mlas::RightMatrix ColumnsOf(const Node& node, std::string_view name, int64_t columns) {
  const std::span<const float> values = node.Floats(name);
  if (columns < 1 || values.empty() || std::ssize(values) % columns != 0) {
    Fail("the ", values.size(), " values of ", name, " do not make ", columns, " equal rows");
  }
  const size_t depth = values.size() / columns;
  return {values.data(), 1, static_cast<ptrdiff_t>(depth), depth, static_cast<size_t>(columns)};
}

}  // namespace ortolan::cpu
