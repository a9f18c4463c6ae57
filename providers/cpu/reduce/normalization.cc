// Normalization by channel, group or axis. Each operator measures the input where it lies, and then
// scales it in one elementwise pass, so none of them changes the layout of an image.
#include <algorithm>
#include <cmath>
#include <limits>

#include "base/threads/parallel.h"
#include "cpu/common/checks.h"
#include "cpu/elementwise/activation.h"
#include "cpu/elementwise/formula.h"
#include "cpu/reduce/line_reducer.h"

namespace ortolan::cpu {
namespace {

using mlas::ActivationKind;

// The last pass of a normalization: activation((x - mean) * scale + shift), where the three terms
// lie in scratch, one for each line.
class Standardizer {
 public:
  template <typename T>
  struct Terms {
    T* means;
    T* scales;
    T* shifts;
  };

  Standardizer(Binding& binding, const Placement& whole, const Placement& per_line,
               const mlas::Activation& activation = {})
      : Standardizer(binding, whole, whole, per_line, activation) {}

  Standardizer(Binding& binding, const Placement& input, const Placement& whole,
               const Placement& per_line, const mlas::Activation& activation = {})
      : count_(ElementCount(per_line.shape)),
        terms_(binding.ReserveScratch(3 * count_ * SizeOf(whole.type))),
        pass_(binding, Compose(whole.type, activation),
              std::array{input, per_line, per_line, per_line}, whole) {}

  template <typename T>
  Terms<T> terms(const Frame& frame) const {
    T* first = frame.scratch<T>(terms_);
    return {first, first + count_, first + 2 * count_};
  }

  template <typename T>
  void Run(const Frame& frame, const Terms<T>& terms) const {
    const void* inputs[] = {frame.input(0), terms.means, terms.scales, terms.shifts};
    pass_.Run(frame, inputs, frame.output());
  }

 private:
  static Formula Compose(ElementType type, const mlas::Activation& activation) {
    Formula formula;
    const Formula::Term standard = formula.Apply(StandardizeLoop(type), {0, 1, 2, 3});
    if (activation.kind != ActivationKind::kNone) {
      formula.Apply(UnaryLoop(activation, type), {standard});
    }
    return formula;
  }

  int64_t count_;
  Scratch terms_;
  FormulaPass pass_;
};

class BatchNormalization final : public Kernel {
 public:
  explicit BatchNormalization(const Node& node)
      : epsilon_(node.Float("epsilon", 1e-5F)),
        momentum_(node.Float("momentum", 0.9F)),
        is_training_(node.Flag("training_mode")) {
    // Before there was an attribute, asking for statistics meant training.
    for (size_t output = 1; output < node.outputs().size(); ++output) {
      is_training_ |= node.output(output) != nullptr;
    }
  }

  void InferTypes(TypeRule& rule) const override {
    for (int output = 0; output < rule.output_count(); ++output) {
      rule.SetType(output, rule.type(output == 0 ? 0 : kMean));
    }
  }

  // The parameters have the shape of the channels, or in old models, of a whole image.
  void InferShapes(ShapeRule& rule) const override {
    rule.RequireRank(0, 1, kMaxRank);
    rule.RequireRank(kScale, 1, std::max(rule.rank(0) - 1, 1));

    const Shape& shape = rule.shape(0);
    const Shape parameters =
        shape.size() == 1 ? Shape{1} : Shape(&shape[1], &shape[1] + rule.rank(kScale));
    for (const int input : {kScale, kShift, kMean, kVariance}) rule.RequireShape(input, parameters);
    for (int output = 0; output < rule.output_count(); ++output) {
      rule.SetShape(output, output == 0 ? shape : parameters);
    }
  }

  Call Bind(Binding& binding) const override {
    const ElementType type = binding.ComputeInFloat();
    Extents axes = AxisRange(1 + binding.rank(kScale), binding.rank(0));
    axes.insert(axes.begin(), 0);

    std::optional<Reducer> reducer;
    Placement whole = {type, binding.shape(0), binding.ReadInOrder(0, binding.order(0))};
    if (is_training_) {
      reducer.emplace(binding, ReadRows(binding, type, axes));
      whole = reducer->lines().whole;
    }
    const AxisOrder order = is_training_ ? reducer->lines().order : binding.order(0);
    binding.WriteInOrder(0, order);
    binding.AllowInPlace(0, 0);

    Placement per_line = {type, whole.shape};
    for (const int64_t axis : axes) per_line.shape[axis] = 1;
    per_line.strides = PackedStrides(per_line.shape, order);
    FollowOrder(binding, order);

    // The channels may be some of those of a wider image.
    Placement input = whole;
    if (!is_training_ && order.back() == 1 && binding.strides(0)[1] == 1) {
      input.strides = binding.ReadStrided(0);
    }

    const Standardizer standardizer(binding, input, whole, per_line);
    return Dispatch<float, double>(type, [&]<typename T>() -> Call {
      return [=, this, count = binding.size(kScale)](const Frame& frame) {
        const auto terms = standardizer.terms<T>(frame);
        if (reducer) {
          reducer->Moments(frame, frame.input(0), terms.means, terms.scales);
          WriteStatistics(frame, terms.means, terms.scales, count);
        } else {
          std::copy_n(frame.input<T>(kMean), count, terms.means);
          std::copy_n(frame.input<T>(kVariance), count, terms.scales);
        }

        for (int64_t i = 0; i < count; ++i) {
          terms.scales[i] = frame.input<T>(kScale)[i] / std::sqrt(terms.scales[i] + epsilon_);
          terms.shifts[i] = frame.input<T>(kShift)[i];
        }
        standardizer.Run(frame, terms);
      };
    });
  }

 private:
  enum Input : uint8_t { kScale = 1, kShift, kMean, kVariance };

  // Lays parameters and statistics of more than one axis out like the input.
  static void FollowOrder(Binding& binding, const AxisOrder& input_order) {
    const int rank = binding.rank(kScale);
    if (rank == 1) return;

    AxisOrder order;
    for (const int64_t axis : input_order) {
      if (axis >= 1 && axis <= rank) order.push_back(axis - 1);
    }
    for (const int input : {kScale, kShift, kMean, kVariance}) binding.ReadInOrder(input, order);
    for (int output = 1; output < binding.output_count(); ++output) {
      if (binding.has_output(output)) binding.WriteInOrder(output, order);
    }
  }

  // The running mean and variance, and in old models those of this batch too.
  template <typename T>
  void WriteStatistics(const Frame& frame, const T* means, const T* variances,
                       int64_t count) const {
    for (const int which : {0, 1}) {
      const T* batch = which == 0 ? means : variances;
      if (T* saved = frame.output<T>(3 + which)) std::copy_n(batch, count, saved);

      T* running = frame.output<T>(1 + which);
      for (int64_t i = 0; running != nullptr && i < count; ++i) {
        running[i] = frame.input<T>(kMean + which)[i] * momentum_ + batch[i] * (T{1} - momentum_);
      }
    }
  }

  float epsilon_;
  float momentum_;
  bool is_training_;
};

// Also InstanceNormalization, where each channel is a group. An activation may be fused in.
class GroupNormalization final : public Kernel {
 public:
  explicit GroupNormalization(const Node& node)
      : epsilon_(node.Float("epsilon", 1e-5F)), activation_(ReadActivation(node)) {
    if (node.op.ends_with("InstanceNormalization")) return;

    groups_ = node.IntIn("num_groups", kPositive);
    scales_whole_groups_ = node.version < 21;
    first_nonempty_axis_ = node.Int("nonempty_from_axis", kMaxRank);
  }

  void InferShapes(ShapeRule& rule) const override {
    RequireFloats(rule, {0, 1, 2});
    rule.RequireRank(0, 2, kMaxRank);
    const Dim channels = rule.shape(0)[1];
    if (groups_ && channels.known() && channels.value() % *groups_ != 0) {
      Fail("the channels of ", rule.Describe(0), ", do not make ", *groups_, " equal groups");
    }

    for (int64_t axis = first_nonempty_axis_; axis < rule.rank(0); ++axis) {
      if (rule.shape(0)[axis] == 0) Fail("axis ", axis, " of ", rule.Describe(0), ", is empty");
    }

    for (const int input : {1, 2}) {
      rule.RequireShape(input, {scales_whole_groups_ ? *groups_ : channels});
    }
    rule.SetShape(0, rule.shape(0));
  }

  Call Bind(Binding& binding) const override {
    const Lines lines = ReadLines(binding, binding.ComputeInFloat(), AxisRange(2, binding.rank(0)));
    WriteLikeInput(binding, lines);
    const Reducer reducer(binding, lines);
    const Standardizer standardizer(binding, lines.whole, lines.per_line, activation_);

    return Dispatch<float, double>(lines.whole.type, [&]<typename T>() -> Call {
      return [=, this](const Frame& frame) {
        const auto terms = standardizer.terms<T>(frame);
        reducer.Moments(frame, frame.input(0), terms.means, terms.scales);

        const Placement& per_line = reducer.lines().per_line;
        for (int64_t image = 0; image < per_line.shape[0]; ++image) {
          for (int64_t group = 0; group < groups_.value_or(per_line.shape[1]); ++group) {
            JoinGroup(frame, per_line, image, group, terms);
          }
        }
        standardizer.Run(frame, terms);
      };
    });
  }

 private:
  // Turns the means and variances of a group's channels into their terms.
  template <typename T>
  void JoinGroup(const Frame& frame, const Placement& per_line, int64_t image, int64_t group,
                 const Standardizer::Terms<T>& terms) const {
    const int64_t size = groups_ ? per_line.shape[1] / *groups_ : 1;
    const auto at = [&](int64_t member) {
      return image * per_line.strides[0] + (group * size + member) * per_line.strides[1];
    };

    const auto average = [&](double sum) {
      return size == 1 ? sum : sum / static_cast<double>(size);
    };

    double mean = 0;
    for (int64_t member = 0; member < size; ++member) mean += terms.means[at(member)];
    mean = average(mean);

    double variance = 0;
    for (int64_t member = 0; member < size; ++member) {
      const double gap = terms.means[at(member)] - mean;
      variance += terms.scales[at(member)] + gap * gap;
    }
    const double factor = 1 / std::sqrt(average(variance) + epsilon_);

    for (int64_t member = 0; member < size; ++member) {
      const int64_t parameter = scales_whole_groups_ ? group : group * size + member;
      terms.means[at(member)] = mean;
      terms.scales[at(member)] = frame.input<T>(1)[parameter] * factor;
      terms.shifts[at(member)] = frame.input<T>(2)[parameter];
    }
  }

  float epsilon_;
  mlas::Activation activation_;
  std::optional<int64_t> groups_;
  bool scales_whole_groups_ = false;
  int64_t first_nonempty_axis_ = kMaxRank;  // Set by a rewrite, to keep an error.
};

class MeanVarianceNormalization final : public Kernel {
 public:
  explicit MeanVarianceNormalization(const Node& node)
      : axes_(node.Has("axes") ? node.Ints("axes") : Extents{0, 2, 3}),
        epsilon_(node.Float("epsilon", 1e-9F)) {}

  void InferShapes(ShapeRule& rule) const override {
    for (const int64_t axis : axes_) rule.Axis(axis);
    rule.SetShape(0, rule.shape(0));
  }

  Call Bind(Binding& binding) const override {
    Extents axes = axes_.empty() ? AxisRange(0, binding.rank(0)) : axes_;
    for (int64_t& axis : axes) axis = binding.Axis(axis);

    const Lines lines = ReadLines(binding, binding.ComputeInFloat(), axes);
    WriteLikeInput(binding, lines);
    const Reducer reducer(binding, lines);
    const Standardizer standardizer(binding, lines.whole, lines.per_line);

    return Dispatch<float, double>(lines.whole.type, [&]<typename T>() -> Call {
      return [=, this](const Frame& frame) {
        const auto terms = standardizer.terms<T>(frame);
        reducer.Moments(frame, frame.input(0), terms.means, terms.scales);
        for (int64_t line = 0; line < reducer.lines().count(); ++line) {
          terms.scales[line] = 1 / (std::sqrt(terms.scales[line]) + epsilon_);
          terms.shifts[line] = 0;
        }
        standardizer.Run(frame, terms);
      };
    });
  }

 private:
  Extents axes_;
  float epsilon_;
};

class LpNormalization final : public Kernel {
 public:
  explicit LpNormalization(const Node& node)
      : axis_(node.Int("axis", -1)), power_(node.IntIn("p", {1, 2}, 2)) {}

  void InferShapes(ShapeRule& rule) const override {
    rule.Axis(axis_);
    rule.SetShape(0, rule.shape(0));
  }

  Call Bind(Binding& binding) const override {
    const ElementType type = binding.ComputeInFloat();
    const Lines lines = ReadLines(binding, type, {binding.Axis(axis_)});
    WriteLikeInput(binding, lines);

    const Reducer reducer(binding, lines);
    const Scratch norms = binding.ReserveScratch(lines.count() * SizeOf(type));
    const FormulaPass divide(binding, {BinaryLoop(mlas::BinaryKind::kDivide, type), {0, 1}},
                             std::array{lines.whole, lines.per_line}, lines.whole);

    return Dispatch<float, double>(type, [&]<typename T>() -> Call {
      return [=, this](const Frame& frame) {
        Measure(frame, reducer, frame.scratch<T>(norms));
        divide.Run(frame, std::array<const void*, 2>{frame.input(0), frame.scratch(norms)},
                   frame.output());
      };
    });
  }

 private:
  // A line of zeros gets the norm 1, and so stays as it is.
  template <typename T>
  void Measure(const Frame& frame, const Reducer& reducer, T* norms) const {
    using enum mlas::ReductionKind;
    using Limits = std::numeric_limits<T>;
    const Lines& lines = reducer.lines();
    reducer.Reduce(frame, power_ == 1 ? kSumOfMagnitudes : kSumOfSquares, frame.input(0), norms);

    const T least = Limits::min() / Limits::epsilon();
    const auto is_ordinary = [=](T sum) { return (sum >= least) & (sum <= Limits::max()); };
    int32_t all_are_ordinary = 1;
    mlas::ForEachElement(lines.count(),
                         [&](size_t i) { all_are_ordinary &= is_ordinary(norms[i]); });
    if (all_are_ordinary != 0) {
      if (power_ == 2)
        mlas::ForManyElements(lines.count(), [=](size_t i) { norms[i] = std::sqrt(norms[i]); });
      return;
    }

    for (int64_t line = 0; line < lines.count(); ++line) {
      T& norm = norms[line];
      if (power_ == 2) {
        norm = is_ordinary(norm) ? std::sqrt(norm) : Hypotenuse(frame.input<T>(0), lines, line);
      }
      if (norm == 0) norm = 1;
    }
  }

  // For a line whose squares overflow or vanish.
  template <typename T>
  static T Hypotenuse(const T* input, const Lines& lines, int64_t line) {
    const T* first = input + lines.start(line);
    double norm = 0;
    for (int64_t i = 0; i < lines.size; ++i) {
      if (first[i * lines.inner] != 0) norm = std::hypot(norm, first[i * lines.inner]);
    }
    return norm;
  }

  int64_t axis_;
  int64_t power_;
};

// Divides by a power of the sum of the squares in a window of channels.
class LocalResponseNormalization final : public Kernel {
 public:
  explicit LocalResponseNormalization(const Node& node)
      : window_(node.IntIn("size", kPositive)),
        alpha_(node.Float("alpha", 1e-4F)),
        beta_(node.Float("beta", 0.75F)),
        bias_(node.Float("bias", 1)) {}

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireRank(0, 2, kMaxRank);
    rule.SetShape(0, rule.shape(0));
  }

  Call Bind(Binding& binding) const override {
    constexpr int64_t kCost = 16;
    const Lines pixels = ReadRows(binding, binding.ComputeInFloat(), {1});
    WriteLikeInput(binding, pixels);

    // A pixel's squares with zeros on both sides, and then its sums.
    const int64_t channels = pixels.size;
    const Scratch buffer = binding.ReserveWorkerScratch(4 * channels * SizeOf(pixels.whole.type));

    return Dispatch<float, double>(pixels.whole.type, [&]<typename T>() -> Call {
      return [=, this, count = pixels.outer](const Frame& frame) {
        ParallelRanges(frame.workers(), count, kCost * channels,
                       [&](int64_t begin, int64_t end, int worker) {
                         T* padded = frame.scratch<T>(buffer, worker);
                         std::fill_n(padded, 3 * channels, 0);
                         for (int64_t at = begin * channels; at < end * channels; at += channels) {
                           NormalizePixel(frame.input<T>(0) + at, frame.output<T>() + at, channels,
                                          padded + channels, padded + 3 * channels);
                         }
                       });
      };
    });
  }

 private:
  template <typename T>
  void NormalizePixel(const T* input, T* output, int64_t channels, T* squares, T* sums) const {
    const T weight = alpha_ / static_cast<T>(window_);
    mlas::ForEachElement(channels, [=, bias = bias_](size_t i) {
      squares[i] = weight * input[i] * input[i];
      sums[i] = bias;
    });

    const int64_t last = std::min(window_ / 2, channels);
    for (int64_t shift = -std::min((window_ - 1) / 2, channels); shift <= last; ++shift) {
      const T* neighbours = squares + shift;
      mlas::ForEachElement(channels, [=](size_t i) { sums[i] += neighbours[i]; });
    }

    RaiseToMinusBeta(sums, channels);
    mlas::ForEachElement(channels, [=](size_t i) { output[i] = input[i] * sums[i]; });
  }

  void RaiseToMinusBeta(float* bases, int64_t count) const {
    mlas::Activate({ActivationKind::kLog}, bases, bases, count);
    mlas::ForEachElement(count, [=, power = -beta_](size_t i) { bases[i] *= power; });
    mlas::Activate({ActivationKind::kExp}, bases, bases, count);
  }

  void RaiseToMinusBeta(double* bases, int64_t count) const {
    for (int64_t i = 0; i < count; ++i) bases[i] = std::pow(bases[i], -double{beta_});
  }

  int64_t window_;
  float alpha_;
  float beta_;
  float bias_;
};

}  // namespace

OperatorRows NormalizationOperators() {
  static constexpr OperatorRow kRows[] = {
      {"BatchNormalization", Make<BatchNormalization>},
      {"GroupNormalization", Make<GroupNormalization>},
      {"InstanceNormalization", Make<GroupNormalization>},
      {"LRN", Make<LocalResponseNormalization>},
      {"LpNormalization", Make<LpNormalization>},
      {"MeanVarianceNormalization", Make<MeanVarianceNormalization>},
      {"ortolan.GroupNormalization", Make<GroupNormalization>},
      {"ortolan.InstanceNormalization", Make<GroupNormalization>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
