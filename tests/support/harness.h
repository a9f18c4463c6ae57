// What the engine's tests share: tensors from literals, models from ONNX's text syntax,
// comparisons.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "base/message.h"
#include "base/value.h"
#include "session/options.h"

namespace ortolan {
class Session;
}

namespace ortolan::test {

using enum ElementType;
using Values = std::vector<Value>;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// Numbers(kFloat16, {2}, {0.5, 1}). Integers above 2^53 need Int64s.
Tensor Numbers(ElementType type, Extents shape, const std::vector<double>& elements);
Tensor Floats(Extents shape, const std::vector<double>& elements);
Tensor Int64s(Extents shape, const std::vector<int64_t>& elements);
Tensor Int64s(const std::vector<int64_t>& list);
inline Tensor Count(int64_t value) { return Tensor::Scalar(value); }
Tensor Strings(Extents shape, const std::vector<std::string>& elements);
Tensor Iota(Extents shape, ElementType type = kFloat32);  // 0, 1, 2, ...

// Uniform in [low, high), and the same for the same seed.
Tensor Random(Extents shape, int seed, double low = -1, double high = 1,
              ElementType type = kFloat32);
inline Tensor Int8s(Extents shape, int seed) {
  return Random(std::move(shape), seed, -128, 128, kInt8);
}
inline Tensor Uint8s(Extents shape, int seed) {
  return Random(std::move(shape), seed, 0, 256, kUint8);
}

// Same kind, type and shape, and each element within tolerance * max(1, |expected|). NaN equals
// NaN.
testing::AssertionResult Near(const Value& found, const Value& expected, double tolerance = 1e-5);
testing::AssertionResult Same(const Value& found, const Value& expected);

// Whether `action` throws an Error whose message contains `text`.
testing::AssertionResult FailsWith(std::string_view text, const std::function<void()>& action);

struct ModelSetup {
  int opset = 23;   // Of the default domain. Every other domain is imported at its newest version.
  int outputs = 1;  // For RunNode.
  std::vector<std::pair<std::string, Tensor>> constants;  // Initializers, by name.
  SessionOptions session;
};

// The bytes of a model whose graph, and any functions after it, are given in ONNX's text syntax:
//   g (float[N,3] x) => (y) { y = Relu(x) }
std::string Serialize(const std::string& text, const ModelSetup& setup = {});

class TestModel {
 public:
  explicit TestModel(const std::string& text, const ModelSetup& setup = {});
  ~TestModel();

  const Session& session() const { return *session_; }

  Values Run(Values inputs) const;

  // The operators that a run on these inputs calls, such as "ortolan.Conv Copy".
  std::string Calls(Values inputs) const;

 private:
  std::unique_ptr<Session> session_;
};

// Runs the model with rewrites on and off, expects the results to be Near, and returns Calls.
std::string CheckRewrite(const std::string& text, const Values& inputs,
                         const ModelSetup& setup = {});

// Runs one node, such as "Gather<axis=1>" or "com.microsoft.Gelu"; an input of `{}` is absent.
// It does so in three ways, and fails the test unless they agree: with every input fed and its
// dimensions unknown at load; with every input but the first constant; and on two threads with
// every tensor arriving as a view whose axes lie in reverse order.
Values RunNode(const std::string& node, const Values& inputs, const ModelSetup& setup = {});

// The first output, which is a tensor.
Tensor Apply(const std::string& node, const Values& inputs, const ModelSetup& setup = {});

}  // namespace ortolan::test
