// The C++ wrapper as a program that links the library uses it. The tool's tests cover the rest.

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "ortolan/ortolan.hpp"

namespace {

constexpr int kSide = 16;

// White, with a dark stroke down the middle.
std::vector<float> DrawOne() {
  std::vector<float> pixels(kSide * kSide, 1);
  for (int row = 0; row < kSide; ++row) std::fill_n(&pixels[row * kSide + 6], 5, 0.0F);
  return pixels;
}

template <typename Work>
std::string MessageOf(Work work) {
  try {
    work();
  } catch (const ortolan::Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

TEST(CppWrapper, LoadsWrapsAndRuns) {
  const ortolan::Runtime runtime;
  const ortolan::Session session(runtime, DEMO_MODEL);
  const std::vector<float> pixels = DrawOne();
  const auto outputs =
      session.Run({{"picture", runtime.Wrap(pixels.data(), {1, 1, kSide, kSide})}});
  const float* scores = outputs[0].data<float>();

  EXPECT_EQ(outputs[0].shape(), (ortolan::Shape{1, 10}));
  EXPECT_EQ(std::max_element(scores, scores + 10) - scores, 1);
  EXPECT_NEAR(std::accumulate(scores, scores + 10, 0.0), 1, 1e-5);
}

TEST(CppWrapper, ASessionKeepsItsRuntimeAlive) {
  const ortolan::Session session = [] {
    const ortolan::Runtime runtime;
    return ortolan::Session(runtime, DEMO_MODEL,
                            ortolan::SessionOptions(runtime).Threads(1).Dimension("batch", 2));
  }();

  ASSERT_EQ(session.inputs().size(), 1);
  EXPECT_EQ(session.inputs()[0].type.shape, (ortolan::Shape{2, 1, kSide, kSide}));

  const std::vector<float> pixels(2 * kSide * kSide);
  const ortolan::Value input = session.runtime().Wrap(pixels.data(), {2, 1, kSide, kSide});
  EXPECT_EQ(session.Run({{"picture", input}}, {"digit"})[0].size(), 20);
}

TEST(CppWrapper, WrappingCopiesNothingAndKeepsTheType) {
  const ortolan::Runtime runtime;
  const int64_t numbers[] = {1, 2, 3};
  const ortolan::Value value = runtime.Wrap(numbers, {3});

  EXPECT_EQ(value.data<int64_t>(), numbers);
  EXPECT_THROW(value.data<uint64_t>(), ortolan::Error);
  EXPECT_THROW(value.data<double>(), ortolan::Error);
}

TEST(CppWrapper, ContainersGiveBackWhatWentIn) {
  const ortolan::Runtime runtime;
  const float weights[] = {0.5, 2};
  const std::vector<std::string> names = {"", "ortolan"};
  const ortolan::Value map = runtime.Map(runtime.Strings(names, {2}), runtime.Wrap(weights, {2}));

  const std::vector<ortolan::Value> parts = runtime.Sequence({map}).items().at(0).items();
  EXPECT_EQ(parts.at(0).strings(), names);
  EXPECT_EQ(parts.at(1).data<float>()[1], 2);
}

TEST(CppWrapper, FailuresCarryTheEnginesMessage) {
  const ortolan::Runtime runtime;
  const std::string message = MessageOf([&] { return ortolan::Session(runtime, "absent.onnx"); });
  EXPECT_NE(message.find("absent.onnx"), std::string::npos) << message;
}

}  // namespace
