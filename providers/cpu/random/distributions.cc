// Operators that draw random numbers. ONNX does not fix the generator, so a seed repeats our own
// results, and not those of other engines.
#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <random>

#include "base/threads/parallel.h"
#include "cpu/common/checks.h"
#include "execute/operator.h"

namespace ortolan::cpu {
namespace {

// A place in a SplitMix64 stream. Each draw is a function of its number alone, so threads can take
// any of them.
class Draws {
 public:
  explicit Draws(uint64_t state) : state_(state) {}

  Draws Skip(uint64_t count) const { return Draws(state_ + count * 0x9e3779b97f4a7c15); }

  uint64_t Bits(int64_t number) const {
    uint64_t bits = Skip(number + 1).state_;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  // In [0, 1), with as many random bits as T has digits.
  template <typename T>
  T Uniform(int64_t number) const {
    constexpr int kDigits = std::numeric_limits<T>::digits;
    const auto digits = static_cast<int64_t>(Bits(number) >> (64 - kDigits));
    return static_cast<T>(digits) / static_cast<T>(int64_t{1} << kDigits);
  }

 private:
  uint64_t state_;
};

class RandomKernel : public Kernel {
 public:
  explicit RandomKernel(const Node& node)
      : type_(OptionalType(node, "dtype")), stream_(Draws(Seed(node)).Bits(0)) {}

  Traits traits() const override { return {.is_random = true}; }

  void Prepare(Preparation& preparation) override {
    if (const std::optional<uint64_t> seed = preparation.seed())
      stream_ = Draws(Draws(*seed).Bits(0));
  }

 protected:
  // The "dtype" attribute, or else `fallback`.
  ElementType TypeOr(ElementType fallback) const {
    return type_ == ElementType::kUndefined ? fallback : type_;
  }

  // Reserves the next draws of the node's stream. Concurrent runs get different ones.
  Draws Take(int64_t count) const {
    return stream_.Skip(taken_.fetch_add(count, std::memory_order_relaxed));
  }

 private:
  static uint64_t Seed(const Node& node) {
    if (node.Has("seed")) return std::bit_cast<uint32_t>(node.Float("seed"));

    std::random_device entropy;
    const uint64_t high = entropy();
    return (high << 32) | entropy();
  }

  ElementType type_;
  Draws stream_;
  mutable std::atomic<uint64_t> taken_ = 0;
};

enum class Distribution : uint8_t { kUniform, kNormal };

// RandomUniform and RandomNormal, and their forms that take the shape of an input.
class Noise final : public RandomKernel {
 public:
  Noise(const Node& node, Distribution distribution)
      : RandomKernel(node),
        is_normal_(distribution == Distribution::kNormal),
        shape_(node.Ints("shape")),
        offset_(node.Float(is_normal_ ? "mean" : "low", 0)),
        scale_(is_normal_ ? node.Float("scale", 1) : node.Float("high", 1) - offset_) {}

  Traits traits() const override { return {.measured_inputs = InputSet(0), .is_random = true}; }

  void InferTypes(TypeRule& rule) const override {
    const ElementType type = TypeOr(rule.has_input(0) ? rule.type(0) : ElementType::kFloat32);
    if (!IsFloat(type)) Fail("the output must have a floating-point type, and has ", type);
    rule.SetType(0, type);
  }

  void InferShapes(ShapeRule& rule) const override {
    rule.SetShape(0, rule.has_input(0) ? rule.shape(0) : ToShape(shape_));
  }

  Call Bind(Binding& binding) const override {
    constexpr int64_t kCostPerPair = 64;

    const ElementType type = ArithmeticType(binding.output_type());
    binding.Ignore(0);
    binding.WriteAs(0, type);
    const int64_t count = binding.output_size();
    const int64_t pairs = (count + 1) / 2;

    return Dispatch<float, double>(type, [&]<typename T>() -> Call {
      return [=, this](const Frame& frame) {
        const Draws draws = Take(2 * pairs);
        ParallelRanges(frame.workers(), pairs, kCostPerPair, [&](int64_t begin, int64_t end, int) {
          Fill(draws, frame.output<T>(), 2 * begin, std::min(2 * end, count));
        });
      };
    });
  }

 private:
  template <typename T>
  void Fill(Draws draws, T* output, int64_t begin, int64_t end) const {
    for (int64_t index = begin; index < end; index += 2) {
      T first = draws.Uniform<T>(index);
      T second = draws.Uniform<T>(index + 1);

      // The Box-Muller transform.
      if (is_normal_) {
        const T radius = std::sqrt(-2 * std::log(1 - first));
        const T angle = 2 * std::numbers::pi_v<T> * second;
        first = radius * std::cos(angle);
        second = radius * std::sin(angle);
      }

      output[index] = static_cast<T>(offset_ + scale_ * first);
      if (index + 1 < end) output[index + 1] = static_cast<T>(offset_ + scale_ * second);
    }
  }

  bool is_normal_;
  Extents shape_;
  double offset_;
  double scale_;
};

class Bernoulli final : public RandomKernel {
 public:
  using RandomKernel::RandomKernel;

  void InferTypes(TypeRule& rule) const override { rule.SetType(0, TypeOr(rule.type(0))); }

  void InferShapes(ShapeRule& rule) const override { rule.SetShape(0, rule.shape(0)); }

  Call Bind(Binding& binding) const override {
    constexpr int64_t kCostPerDraw = 8;

    binding.ReadAs(0, ElementType::kFloat64);
    binding.WriteAs(0, ElementType::kBool);

    return [this, count = binding.size(0)](const Frame& frame) {
      const Draws draws = Take(count);
      const auto* chances = frame.input<double>(0);
      bool* output = frame.output<bool>();
      ParallelRanges(frame.workers(), count, kCostPerDraw, [&](int64_t begin, int64_t end, int) {
        for (int64_t index = begin; index < end; ++index) {
          output[index] = draws.Uniform<double>(index) < chances[index];
        }
      });
    };
  }
};

// Draws classes from rows of logits, by searching the running sums of their exponentials.
class Multinomial final : public RandomKernel {
 public:
  explicit Multinomial(const Node& node)
      : RandomKernel(node), samples_(node.IntIn("sample_size", kNotNegative, 1)) {}

  void InferTypes(TypeRule& rule) const override { rule.SetType(0, TypeOr(ElementType::kInt32)); }

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireRank(0, 2);
    rule.SetShape(0, {rule.shape(0)[0], samples_});
  }

  Call Bind(Binding& binding) const override {
    constexpr int64_t kCostPerElement = 32;

    binding.ReadAs(0, ElementType::kFloat64);
    binding.WriteAs(0, ElementType::kInt64);
    const int64_t rows = binding.shape(0)[0];
    const size_t classes = binding.shape(0)[1];
    if (classes == 0) Fail(binding.Describe(0), ", has no classes to draw from");
    const Scratch sums = binding.ReserveWorkerScratch(classes * sizeof(double));

    return [=, this](const Frame& frame) {
      const Draws draws = Take(rows * samples_);
      const auto sample_rows = [&](int64_t begin, int64_t end, int worker) {
        for (int64_t row = begin; row < end; ++row) {
          Sample({frame.input<double>(0) + row * classes, classes}, draws.Skip(row * samples_),
                 frame.scratch<double>(sums, worker), frame.output<int64_t>() + row * samples_);
        }
      };
      ParallelRanges(frame.workers(), rows, (classes + samples_) * kCostPerElement, sample_rows);
    };
  }

 private:
  void Sample(std::span<const double> logits, Draws draws, double* sums, int64_t* output) const {
    double largest = -std::numeric_limits<double>::infinity();
    for (const double logit : logits) largest = std::fmax(largest, logit);

    // Infinite logits share all the chance if they are the largest, and NaN has none.
    double total = 0;
    for (size_t index = 0; index < logits.size(); ++index) {
      const double logit = logits[index];
      if (!std::isnan(logit)) total += logit == largest ? 1 : std::exp(logit - largest);
      sums[index] = total;
    }

    for (int64_t sample = 0; sample < samples_; ++sample) {
      const double target = draws.Uniform<double>(sample) * total;
      output[sample] = std::upper_bound(sums, sums + logits.size() - 1, target) - sums;
    }
  }

  int64_t samples_;
};

}  // namespace

OperatorRows RandomOperators() {
  static constexpr OperatorRow kRows[] = {
      {"Bernoulli", Make<Bernoulli>},
      {"Multinomial", Make<Multinomial>},
      {"RandomNormal", Make<Noise, Distribution::kNormal>},
      {"RandomNormalLike", Make<Noise, Distribution::kNormal>},
      {"RandomUniform", Make<Noise, Distribution::kUniform>},
      {"RandomUniformLike", Make<Noise, Distribution::kUniform>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
