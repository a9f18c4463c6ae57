// What the operators of ai.onnx.ml share: lists in attributes, rows of features, class labels and
// the last transform of scores.
#pragma once

#include <span>

#include "execute/operator.h"
#include "mlas/gemm/gemm.h"

namespace ortolan::cpu {

// An attribute's integers without a copy; empty if it is absent.
std::span<const int64_t> IntegerList(const Node& node, std::string_view name);

// The first of these attributes that is there, as a tensor of rank 1, whether it holds integers,
// floats, strings or a tensor. A single value counts as a list. No tensor if there is none.
Tensor FindList(const Node& node, std::initializer_list<std::string_view> names);

// The same, but it fails if there is none.
Tensor RequireList(const Node& node, std::initializer_list<std::string_view> names);

// Input 0 is [rows, features], or [features] for one row.
Dim RowCount(const ShapeRule& rule);
int64_t RowCount(const Binding& binding);

// The numbers are those of TreeEnsemble's attribute.
enum class PostTransform { kNone, kSoftmax, kLogistic, kSoftmaxZero, kProbit };

PostTransform ReadPostTransform(const Node& node);

template <typename T>
void Transform(PostTransform transform, T* scores, int64_t rows, int64_t columns);

// A classifier's labels, which are its output 0. Output 1 holds float32 scores.
class ClassLabels {
 public:
  explicit ClassLabels(const Node& node);

  int64_t count() const { return labels_.size(); }

  void InferTypes(TypeRule& rule) const;
  static void InferShapes(ShapeRule& rule, int64_t score_columns);

  void Write(const Frame& frame, int64_t row, int64_t label) const;

 private:
  Tensor labels_;
};

// Rows times a constant matrix, plus a constant row.
class AffineMap {
 public:
  // `bias` may be empty.
  AffineMap(const mlas::RightMatrix& matrix, std::span<const float> bias);

  int64_t inputs() const { return static_cast<int64_t>(matrix_.depth); }
  int64_t outputs() const { return static_cast<int64_t>(matrix_.columns); }

  // Runs on the calling thread.
  void Apply(const float* input, size_t input_stride, size_t rows, float* output,
             size_t output_stride) const;

 private:
  Tensor memory_;
  mlas::PackedMatrix matrix_;
  std::vector<float> bias_;
};

// The matrix whose columns are `columns` equal parts of the attribute. Fails if there are no such.
mlas::RightMatrix ColumnsOf(const Node& node, std::string_view name, int64_t columns);

}  // namespace ortolan::cpu
