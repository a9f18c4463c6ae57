// Drives the shared library as a client does. With ORTOLAN_TEST_LIBRARY set to another build of the
// ABI it drives that one: tests/clients runs every test but those of the suite Own on ONNX Runtime.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "ortolan/ortolan.hpp"

namespace capi_test {

using ortolan::cpp_api::Session;
using ortolan::cpp_api::SessionOptions;
using ortolan::cpp_api::Shape;
using ortolan::cpp_api::Value;
using Floats = std::vector<float>;
using Int64s = std::vector<int64_t>;
using Strings = std::vector<std::string>;

inline constexpr auto kFloat = ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
inline constexpr const char* kSquare = "g (float[N] x) => (float[N] y) { y = Mul(x, x) }";

void* Export(const char* name);
const OrtApi* Table();

// The bytes of a model in ONNX's text syntax, at opset 21, with random weights of these names.
std::string Serialize(const std::string& text, const Strings& weights = {},
                      const Shape& weight_shape = {});

std::string ReadFile(const std::filesystem::path& path);

template <typename T = float>
std::vector<T> Elements(const Value& tensor) {
  return {tensor.data<T>(), tensor.data<T>() + tensor.size()};
}

class Fixture : public testing::Test {
 protected:
  ~Fixture() override;

  // Both release the status.
  OrtErrorCode Code(OrtStatus* status) const;
  std::string Message(OrtStatus* status) const;

  Session Load(const std::string& text) const;
  Value Tensor(const Floats& elements, Shape shape = {}) const;  // A list, unless a shape is given.

  // Runs a model from "x" to "y".
  OrtStatus* Run(const Session& session, const Value& x, OrtValue** y,
                 const OrtRunOptions* run_options = nullptr) const;
  Floats Apply(const Session& session, const Floats& x,
               const OrtRunOptions* run_options = nullptr) const;

  std::shared_ptr<OrtRunOptions> RunOptions() const;
  std::shared_ptr<OrtMemoryInfo> CpuMemory() const;
  const std::filesystem::path& folder();  // A new one, removed after the test.

  ortolan::Runtime runtime{Table(), ORT_LOGGING_LEVEL_FATAL};
  const ortolan::Api& api = runtime.api();
  SessionOptions options = SessionOptions(runtime).Threads(1);

 private:
  std::filesystem::path folder_;
};

// What Ortolan does differently, or in addition.
using Own = Fixture;

}  // namespace capi_test
