// Small models that between them pass through every stage of the engine. Each takes "x", a list of
// floats whose length is a multiple of kRow, and gives the floats "y".
#pragma once

#include <cmath>

#include "capi/fixture.h"

namespace capi_test {

inline constexpr int kRow = 8;

// Folding, fusions, packed weights, views and shape arithmetic.
inline constexpr const char* kNetwork = R"(g (float[N] x) => (float[M] y)
  <float first = {-0.9}, float last = {0.89}, float step = {0.05}, int64[4] filter_shape = {2, 2, 3, 3},
   int64[4] image_shape = {1, 2, -1, 4}, int64[2] row_shape = {-1, 4}, int64[1] flat = {-1},
   float[4,4] w = {1, 0, 2, -1, 3, 1, 0, 1, -2, 1, 1, 0, 0, 2, -1, 1}, float[4] b = {1, 2, 3, 4}> {
  ramp = Range(first, last, step)
  filter = Reshape(ramp, filter_shape)
  image = Reshape(x, image_shape)
  features = Conv<pads = [1, 1, 1, 1]>(image, filter)
  active = Relu(features)
  pooled = MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(active)
  rows = Reshape(pooled, row_shape)
  product = MatMul(rows, w)
  biased = Add(product, b)
  normal = LayerNormalization(biased, b, b)
  turned = Transpose(normal)
  scores = MatMul(normal, turned)
  weights = Softmax(scores)
  attended = MatMul(weights, normal)
  y = Reshape(attended, flat)
})";

// A data-dependent shape, bodies, a sequence, strings, and both kinds of function.
inline constexpr const char* kProgram = R"(
<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 4, "local" : 1]>
g (float[N] x) => (float[M] y) <float zero = {0}, int64 three = {3}, int64[1] flat = {-1}> {
  is_positive = Greater(x, zero)
  places = NonZero(is_positive)
  positives = Gather(x, places)
  row = Reshape(positives, flat)
  none = SequenceEmpty()
  all = Loop(three, "", none) <body = b (int64 i, bool c, seq(float[]) s) => (bool d, seq(float[]) t) {
    d = Identity(c)
    twice = local.Twice(row)
    t = SequenceInsert(s, twice)
  }>
  joined = ConcatFromSequence<axis = 0>(all)
  whole = Cast<to = 7>(joined)
  words = Cast<to = 8>(whole)
  codes = ai.onnx.ml.LabelEncoder<keys_strings = ["0", "1", "2"], values_floats = [5.0, 6.0, 7.0]>(words)
  total = ReduceSum<keepdims = 0>(x)
  is_high = Greater(total, zero)
  y = If(is_high) <then_branch = t () => (float[M] u) { u = MeanVarianceNormalization<axes = [0]>(codes) },
                   else_branch = e () => (float[M] v) { v = Neg(codes) }>
}
<domain: "local", opset_import: ["" : 21]>
Twice (a) => (b) { b = Add(a, a) }
)";

inline Floats Wave(int rows) {
  Floats x(static_cast<size_t>(rows) * kRow);
  for (size_t index = 0; index < x.size(); ++index) x[index] = std::sin(index + rows);
  return x;
}

}  // namespace capi_test
