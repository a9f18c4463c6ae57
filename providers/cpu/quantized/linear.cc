// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear.
#include <algorithm>
#include <cmath>

#include "base/copy/convert.h"
#include "base/threads/parallel.h"
#include "cpu/quantized/scales.h"
#include "mlas/quantized/quantize.h"
#include "mlas/runtime/loop.h"

namespace ortolan::cpu {
namespace {

using enum ElementType;

constexpr int kScale = 1;
constexpr int kZeroPoint = 2;

// Rare types pass through floats in pieces of this many elements.
constexpr int64_t kPiece = 256;

bool IsSmallInteger(ElementType type) { return IsInteger(type) && SizeOf(type) == 1; }

// Cuts a tensor without gaps into runs, each of which has either one scale or consecutive ones.
class Runs {
 public:
  struct Run {
    int64_t first;
    int64_t count;
    mlas::ByteScale scale;
  };

  // The tensor is [outer][size][inner], and each `block` positions along `size` share scales. These
  // are [blocks], or if `blocked` [outer][blocks][inner].
  Runs(int64_t total, int64_t size, int64_t inner, int64_t block, bool blocked)
      : total_(total), size_(size), inner_(inner), block_(block), blocked_(blocked) {}

  // Short runs would cost more than their elements. So the scales are spelled out, for each element
  // of a stretch after which they repeat.
  void Lengthen(Binding& binding) {
    constexpr int64_t kShortRun = 16;
    const int64_t period = size_ * inner_;
    if (blocked_ || (inner_ > 1 ? inner_ : size_) >= kShortRun) return;

    stretch_ = (kPiece + period - 1) / period * period;
    spelled_ = binding.ReserveScratch(2 * stretch_ * sizeof(float));
  }

  void ForEach(const Frame& frame, int64_t cost, mlas::FunctionRef<void(Run)> body) const {
    const auto* scales = frame.input<float>(kScale);
    const auto* zero_points = frame.input<float>(kZeroPoint);
    if (stretch_ != 0) {
      scales = SpellOut(scales, frame.scratch<float>(spelled_));
      if (zero_points)
        zero_points = SpellOut(zero_points, frame.scratch<float>(spelled_) + stretch_);
    }

    const Runs runs = stretch_ != 0 ? Runs(total_, stretch_, 1, 1, false) : *this;
    ParallelRanges(frame.workers(), total_, cost, [&](int64_t begin, int64_t end, int) {
      while (begin < end) {
        Run run = runs.From(begin, scales, zero_points);
        run.count = std::min(run.count, end - begin);
        body(run);
        begin += run.count;
      }
    });
  }

 private:
  const float* SpellOut(const float* values, float* stretch) const {
    for (int64_t first = 0; first < stretch_; first += size_ * inner_) {
      for (int64_t within = 0; within < inner_; ++within) {
        for (int64_t i = 0; i < size_; ++i) stretch[first + i * inner_ + within] = values[i];
      }
    }
    return stretch;
  }

  Run From(int64_t first, const float* scales, const float* zero_points) const {
    const int64_t within = first % inner_;
    const int64_t position = first / inner_ % size_;

    int64_t index = position / block_;
    if (blocked_) {
      index = (first / inner_ / size_ * ((size_ - 1) / block_ + 1) + index) * inner_ + within;
    }

    Run run = {
        first, inner_ - within, {scales + index, zero_points ? zero_points + index : nullptr}};
    if (inner_ > 1) {
      run.scale.step = blocked_;
    } else if (block_ == 1) {
      run.count = size_ - position;
      run.scale.step = 1;
    } else {
      run.count = std::min(block_ - position % block_, size_ - position);
    }
    return run;
  }

  int64_t total_;
  int64_t size_;
  int64_t inner_;
  int64_t block_;
  bool blocked_;
  int64_t stretch_ = 0;
  Scratch spelled_;
};

// Calls step(i, scale, zero point) for `count` elements of a run, from `first` on. An absent zero
// point is the zero that changes nothing when it is added.
template <typename Step>
void ForEachScale(const mlas::ByteScale& scale, int64_t first, int64_t count, Step step) {
  const float* scales = scale.scale + first * scale.step;
  if (scale.step == 0) {
    const float zero_point = scale.zero_point ? *scale.zero_point : -0.0F;
    mlas::ForManyElements(count, [=, factor = *scales](size_t i) { step(i, factor, zero_point); });
  } else if (scale.zero_point == nullptr) {
    mlas::ForManyElements(count, [=](size_t i) { step(i, scales[i], -0.0F); });
  } else {
    mlas::ForManyElements(count, [=, zero_points = scale.zero_point + first](size_t i) {
      step(i, scales[i], zero_points[i]);
    });
  }
}

// What both directions share: a scale for the tensor, for each position on an axis, or for each
// block along it.
class Scaling : public Kernel {
 public:
  explicit Scaling(const Node& node)
      : requested_type_(OptionalType(node, "output_dtype")),
        axis_(node.Int("axis", 1)),
        block_size_(node.IntIn("block_size", {0, INT64_MAX}, 0)) {}

  void InferShapes(ShapeRule& rule) const override {
    rule.SetShape(0, rule.shape(0));
    const Dim scale_count = ElementCount(rule.shape(kScale));
    if (rule.has_input(kZeroPoint)) rule.RequireSize(kZeroPoint, scale_count);
    if (!Differ(scale_count, 1)) return;

    const int axis = AxisOf(rule);
    Shape expected = {rule.shape(0)[axis]};
    if (block_size_ > 0) {
      expected = rule.shape(0);
      expected[axis] = CeilDivide(expected[axis], block_size_);
    }
    rule.RequireShape(kScale, expected);
    if (rule.has_input(kZeroPoint)) rule.RequireShape(kZeroPoint, expected);
  }

 protected:
  Runs BindRuns(Binding& binding) const {
    binding.ReadAs(kScale, kFloat32);
    binding.ReadAs(kZeroPoint, kFloat32);

    const AxisOrder order = binding.order(0);
    const Extents strides = binding.ReadInOrder(0, order);
    binding.WriteInOrder(0, order);

    const int64_t total = binding.size(0);
    if (binding.size(kScale) == 1) return {total, 1, total, total, false};

    for (const int input : {kScale, kZeroPoint}) {
      if (block_size_ > 0 && binding.has_input(input)) binding.ReadInOrder(input, order);
    }
    const int axis = AxisOf(binding);
    Runs runs(total, binding.shape(0)[axis], strides[axis], std::max<int64_t>(block_size_, 1),
              block_size_ > 0);
    runs.Lengthen(binding);
    return runs;
  }

  ElementType requested_type_;

 private:
  // The default of 1 also serves vectors, such as biases.
  int AxisOf(const Operands& operands) const {
    return operands.rank(0) == 1 && axis_ == 1 ? 0 : operands.Axis(axis_);
  }

  int64_t axis_;
  int64_t block_size_;
};

class QuantizeLinear final : public Scaling {
 public:
  explicit QuantizeLinear(const Node& node)
      : Scaling(node),
        precision_(OptionalType(node, "precision")),
        saturate_(node.Flag("saturate", true)) {}

  void InferTypes(TypeRule& rule) const override {
    ElementType type = requested_type_;
    if (type == kUndefined) type = rule.has_input(kZeroPoint) ? rule.type(kZeroPoint) : kUint8;
    if (rule.has_input(kZeroPoint)) rule.RequireType(kZeroPoint, type);
    if (!(IsInteger(type) ? SizeOf(type) <= 2 : IsFloat(type) && SizeOf(type) == 1)) {
      Fail("cannot quantize to ", type);
    }
    rule.SetType(0, type);
  }

  Call Bind(Binding& binding) const override {
    binding.ReadAs(0, kFloat32);
    const Runs runs = BindRuns(binding);

    const ElementType type = binding.output_type();
    const ElementType precision = precision_ != kUndefined ? precision_ : binding.type(kScale);
    if (!IsInteger(type) || IsHalf(precision)) return BindAnyType(runs, type, precision);
    if (!IsSmallInteger(type)) return BindWords(runs, type);

    return [runs, range = RangeOf(type)](const Frame& frame) {
      runs.ForEach(frame, 1, [&](Runs::Run run) {
        run.scale.low = range.low;
        run.scale.high = range.high;
        mlas::ActiveKernels().quantize->quantize(frame.input<float>(0) + run.first,
                                                 frame.output<uint8_t>() + run.first, run.count,
                                                 run.scale);
      });
    };
  }

 private:
  static bool IsHalf(ElementType type) { return type == kFloat16 || type == kBfloat16; }

  // As in the vector kernel, a NaN gives the least value.
  struct Rounder {
    explicit Rounder(ElementType type)
        : low(static_cast<float>(RangeOf(type).low)),
          high(static_cast<float>(RangeOf(type).high)) {}

    float operator()(float steps, float zero_point) const {
      const float code = std::nearbyint(steps) + zero_point;
      const float raised = code > low ? code : low;
      return raised < high ? raised : high;
    }

    float low;
    float high;
  };

  static Call BindWords(const Runs& runs, ElementType type) {
    return [runs, round = Rounder(type)](const Frame& frame) {
      runs.ForEach(frame, 2, [&](const Runs::Run& run) {
        const float* input = frame.input<float>(0) + run.first;
        uint16_t* output = frame.output<uint16_t>() + run.first;
        ForEachScale(run.scale, 0, run.count, [=](size_t i, float scale, float zero_point) {
          output[i] =
              static_cast<uint16_t>(static_cast<int32_t>(round(input[i] / scale, zero_point)));
        });
      });
    };
  }

  Call BindAnyType(const Runs& runs, ElementType type, ElementType precision) const {
    const Converter store = FindConverter(kFloat32, type, {.saturate = saturate_});
    const Converter narrow = IsHalf(precision) ? FindConverter(kFloat32, precision) : nullptr;
    const Converter widen = IsHalf(precision) ? FindConverter(precision, kFloat32) : nullptr;
    const auto round_to_precision = [=](float* values, int64_t count) {
      uint16_t halves[kPiece];
      if (!narrow) return;
      narrow(values, halves, count);
      widen(halves, values, count);
    };

    return [=](const Frame& frame) {
      runs.ForEach(frame, 8, [&](const Runs::Run& run) {
        for (int64_t done = 0; done < run.count; done += kPiece) {
          const int64_t count = std::min(run.count - done, kPiece);
          float values[kPiece];
          float scales[kPiece];
          std::copy_n(frame.input<float>(0) + run.first + done, count, values);
          ForEachScale(run.scale, done, count,
                       [scales = +scales](size_t i, float scale, float) { scales[i] = scale; });

          round_to_precision(values, count);
          round_to_precision(scales, count);
          mlas::ForManyElements(
              count, [values = +values, scales = +scales](size_t i) { values[i] /= scales[i]; });
          round_to_precision(values, count);

          AddZeroPoints(type, run.scale, done, values, count);
          store(values, frame.output<std::byte>() + (run.first + done) * SizeOf(type), count);
        }
      });
    };
  }

  static void AddZeroPoints(ElementType type, const mlas::ByteScale& scale, int64_t first,
                            float* values, int64_t count) {
    if (!IsInteger(type)) {
      return ForEachScale(scale, first, count,
                          [=](size_t i, float, float zero_point) { values[i] += zero_point; });
    }

    ForEachScale(scale, first, count,
                 [=, round = Rounder(type)](size_t i, float, float zero_point) {
                   values[i] = round(values[i], zero_point);
                 });
  }

  ElementType precision_;
  bool saturate_;
};

class DequantizeLinear final : public Scaling {
 public:
  using Scaling::Scaling;

  void InferTypes(TypeRule& rule) const override {
    RequireFloats(rule, {kScale});
    RequireSameType(rule, kZeroPoint, 0);
    const ElementType type = requested_type_ != kUndefined ? requested_type_ : rule.type(kScale);
    if (!IsFloat(type)) Fail("cannot dequantize to ", type);
    rule.SetType(0, type);
  }

  Call Bind(Binding& binding) const override {
    binding.WriteAs(0, kFloat32);
    const Runs runs = BindRuns(binding);

    const ElementType type = binding.type(0);
    if (!IsSmallInteger(type)) return BindAnyType(runs, type);

    return [runs, low = RangeOf(type).low](const Frame& frame) {
      runs.ForEach(frame, 1, [&](Runs::Run run) {
        run.scale.low = low;
        mlas::ActiveKernels().quantize->dequantize(frame.input<uint8_t>(0) + run.first,
                                                   frame.output<float>() + run.first, run.count,
                                                   run.scale);
      });
    };
  }

 private:
  static Call BindAnyType(const Runs& runs, ElementType type) {
    return [runs, size = SizeOf(type), load = FindConverter(type, kFloat32)](const Frame& frame) {
      runs.ForEach(frame, 4, [&](const Runs::Run& run) {
        float* values = frame.output<float>() + run.first;
        load(frame.input<std::byte>(0) + run.first * size, values, run.count);
        ForEachScale(run.scale, 0, run.count, [=](size_t i, float scale, float zero_point) {
          values[i] = (values[i] - (zero_point + 0.0F)) * scale;
        });
      });
    };
  }
};

class DynamicQuantizeLinear final : public Kernel {
 public:
  void InferTypes(TypeRule& rule) const override {
    rule.RequireType(0, kFloat32);
    rule.SetType(0, kUint8);
    rule.SetType(kScale, kFloat32);
    rule.SetType(kZeroPoint, kUint8);
  }

  void InferShapes(ShapeRule& rule) const override {
    rule.SetShape(0, rule.shape(0));
    rule.SetShape(kScale, {});
    rule.SetShape(kZeroPoint, {});
  }

  Call Bind(Binding& binding) const override {
    binding.ReadInOrder(0, binding.order(0));
    if (binding.has_output(0)) binding.WriteInOrder(0, binding.order(0));

    const int64_t count = binding.size(0);
    const Scratch ranges = binding.ReserveWorkerScratch(sizeof(mlas::FloatRange));
    return [=](const Frame& frame) {
      const DynamicScale chosen(FindRange(frame, count, ranges));
      if (auto* scale = frame.output<float>(kScale)) *scale = chosen.scale;
      if (auto* zero = frame.output<uint8_t>(kZeroPoint)) {
        *zero = static_cast<uint8_t>(chosen.zero_point);
      }
      if (!frame.output()) return;

      ParallelRanges(frame.workers(), count, 1, [&](int64_t begin, int64_t end, int) {
        mlas::ActiveKernels().quantize->quantize(frame.input<float>(0) + begin,
                                                 frame.output<uint8_t>() + begin, end - begin,
                                                 {&chosen.scale, &chosen.zero_point});
      });
    };
  }

 private:
  static mlas::FloatRange FindRange(const Frame& frame, int64_t count, Scratch ranges) {
    const auto include = [&](int worker, mlas::FloatRange part) {
      mlas::FloatRange& range = *frame.scratch<mlas::FloatRange>(ranges, worker);
      range = {std::min(range.least, part.least), std::max(range.most, part.most)};
    };

    const int workers = frame.workers().count();
    for (int worker = 0; worker < workers; ++worker) {
      *frame.scratch<mlas::FloatRange>(ranges, worker) = {};
    }
    ParallelRanges(frame.workers(), count, 1, [&](int64_t begin, int64_t end, int worker) {
      include(worker, mlas::ActiveKernels().quantize->find_range(frame.input<float>(0) + begin,
                                                                 end - begin));
    });
    for (int worker = 1; worker < workers; ++worker) {
      include(0, *frame.scratch<mlas::FloatRange>(ranges, worker));
    }
    return *frame.scratch<mlas::FloatRange>(ranges);
  }
};

}  // namespace

OperatorRows LinearQuantizationOperators() {
  static constexpr OperatorRow kRows[] = {
      {"DequantizeLinear", Make<DequantizeLinear>},
      {"DynamicQuantizeLinear", Make<DynamicQuantizeLinear>},
      {"QuantizeLinear", Make<QuantizeLinear>},
      {"com.microsoft.DequantizeLinear", Make<DequantizeLinear>},
      {"com.microsoft.QuantizeLinear", Make<QuantizeLinear>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
