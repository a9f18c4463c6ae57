// Spectra and windows. A signal's last axis holds one real number, or a real and an imaginary part.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/threads/parallel.h"
#include "cpu/signal/fourier.h"
#include "execute/operator.h"

namespace ortolan::cpu {
namespace {

using Point = FourierTransform::Point;

// The value of an input that is one integer of at least `least`.
Dim CountIn(const ShapeRule& rule, int input, int64_t least) {
  rule.RequireSize(input, 1);
  const std::optional<Shape> values = rule.Dims(input);
  const Dim count = values ? values->front() : Dim::Unknown();
  if (count.known() && count.value() < least) {
    Fail(rule.Describe(input), " must be at least ", least, ", but is ", count);
  }
  return count;
}

void RequireParts(const ShapeRule& rule) {
  const Dim parts = rule.shape(0).back();
  if (Differ(parts, 1) && Differ(parts, 2)) {
    Fail("the last axis of ", rule.Describe(0), " must have size 1 or 2");
  }
}

// Where the signals of a batch lie: [outer][inner] of them, in elements.
struct Signals {
  int64_t points;
  int64_t parts;
  int64_t outer_stride;
  int64_t inner_stride;
  int64_t point_stride;
};

// Many transforms of one length. Signals are cut or padded with zeros to that length.
struct Batch {
  int64_t outer;
  int64_t inner;
  int64_t length;
  Signals input;
  Signals output;
  bool inverse = false;
  bool mirrors = false;  // The input is half of a spectrum whose inverse is real.
  int window = -1;       // The input that multiplies each signal.

  template <typename T>
  T* Find(T* data, const Signals& signals, int64_t index) const {
    return data + index / inner * signals.outer_stride + index % inner * signals.inner_stride;
  }

  // The inverse is the forward transform between two conjugations.
  template <typename T>
  void Load(const Frame& frame, int64_t index, int lane, Point* points) const {
    const T* source = Find(frame.input<T>(0), input, index);
    const T* weights = window >= 0 ? frame.input<T>(window) : nullptr;
    const int64_t count = std::min(input.points, mirrors ? length / 2 + 1 : length);

    for (int64_t k = 0; k < count; ++k, source += input.point_stride) {
      const double weight = weights != nullptr ? weights[k] : 1;
      points[k].real[lane] = source[0] * weight;
      if (input.parts == 2) points[k].imaginary[lane] = source[1] * (inverse ? -weight : weight);
    }
    for (int64_t k = 1; mirrors && 2 * k < length; ++k) {
      points[length - k].real[lane] = points[k].real[lane];
      points[length - k].imaginary[lane] = -points[k].imaginary[lane];
    }
  }

  template <typename T>
  void Store(const Frame& frame, int64_t index, int lane, const Point* points) const {
    const double scale = inverse ? 1.0 / length : 1;
    T* target = Find(frame.output<T>(), output, index);
    for (int64_t k = 0; k < output.points; ++k, target += output.point_stride) {
      target[0] = points[k].real[lane] * scale;
      if (output.parts == 2) target[1] = points[k].imaginary[lane] * (inverse ? -scale : scale);
    }
  }

  template <typename T>
  void Run(const Frame& frame, const FourierTransform& transform, Scratch scratch) const {
    constexpr int kLanes = FourierTransform::kLanes;
    constexpr int64_t kCostOfPoint = 64;
    const int64_t count = outer * inner;

    const auto run = [&](int64_t begin, int64_t end, int worker) {
      auto* buffer = frame.scratch<Point>(scratch, worker);
      for (int64_t first = begin * kLanes; first < end * kLanes; first += kLanes) {
        const int64_t lanes = std::min<int64_t>(kLanes, count - first);
        std::fill_n(buffer, length, Point{});
        for (int lane = 0; lane < lanes; ++lane) Load<T>(frame, first + lane, lane, buffer);
        const Point* result = transform.Forward(buffer);
        for (int lane = 0; lane < lanes; ++lane) Store<T>(frame, first + lane, lane, result);
      }
    };
    ParallelRanges(frame.workers(), (count + kLanes - 1) / kLanes, kCostOfPoint * length, run);
  }

  Call Bind(Binding& binding) const {
    FourierTransform transform(length);
    const Scratch scratch = binding.ReserveWorkerScratch(transform.buffer_points() * sizeof(Point));
    const auto run = binding.ComputeInFloat() == ElementType::kFloat64 ? &Batch::Run<double>
                                                                       : &Batch::Run<float>;
    return [batch = *this, transform = std::move(transform), scratch, run](const Frame& frame) {
      (batch.*run)(frame, transform, scratch);
    };
  }
};

class Dft final : public Kernel {
 public:
  explicit Dft(const Node& node)
      : inverse_(node.Flag("inverse")),
        one_sided_(node.Flag("onesided")),
        axis_(node.Int("axis", node.version < 20 ? 1 : -2)) {}

  Traits traits() const override { return {.deciding_inputs = InputSet(1, 2)}; }

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireRank(0, 2, kMaxRank);
    RequireParts(rule);
    if (rule.has_input(2) && rule.constant(2) == nullptr) {
      return rule.SetShape(0, UnknownShape(rule.rank(0)));
    }

    Shape shape = rule.shape(0);
    Dim& size = shape[Axis(rule)];
    const Dim length = rule.has_input(1) ? CountIn(rule, 1, 1) : DefaultLength(size);
    if (length.known() && length.value() < 1) Fail(rule.Describe(0), " is too short to transform");

    size = one_sided_ && !inverse_ ? FloorDivide(length, 2) + 1 : length;
    shape.back() = one_sided_ && inverse_ ? 1 : 2;
    rule.SetShape(0, std::move(shape));
  }

  Call Bind(Binding& binding) const override {
    const Extents& shape = binding.shape(0);
    const int axis = Axis(binding);
    const int64_t inner = ElementCount(shape, axis + 1, shape.size() - 1);
    const auto signals = [&](const Extents& sizes) {
      const int64_t parts = sizes.back();
      return Signals{sizes[axis], parts, sizes[axis] * inner * parts, parts, inner * parts};
    };

    const Dim length =
        binding.has_input(1) ? binding.constant(1)->Integer() : DefaultLength(shape[axis]);
    return Batch{.outer = ElementCount(shape, 0, axis),
                 .inner = inner,
                 .length = length.value(),
                 .input = signals(shape),
                 .output = signals(binding.output_shape()),
                 .inverse = inverse_,
                 .mirrors = inverse_ && one_sided_}
        .Bind(binding);
  }

 private:
  int Axis(const Operands& operands) const {
    const int axis = operands.Axis(operands.has_input(2) ? operands.constant(2)->Integer() : axis_);
    if (axis == operands.rank(0) - 1) Fail("the last axis holds parts, and cannot be transformed");
    return axis;
  }

  Dim DefaultLength(Dim size) const { return inverse_ && one_sided_ ? 2 * (size - 1) : size; }

  bool inverse_;
  bool one_sided_;
  int64_t axis_;
};

class Stft final : public Kernel {
 public:
  explicit Stft(const Node& node) : one_sided_(node.Flag("onesided", true)) {}

  Traits traits() const override { return {.deciding_inputs = InputSet(kStep, kLength)}; }

  // PyTorch's exporter leaves out the axis of parts.
  void InferShapes(ShapeRule& rule) const override {
    rule.RequireRank(0, 2, 3);
    if (rule.rank(0) == 3) RequireParts(rule);

    const Shape& shape = rule.shape(0);
    Dim length = rule.has_input(kWindow) ? ElementCount(rule.shape(kWindow)) : shape[1];
    if (rule.has_input(kLength)) length = CountIn(rule, kLength, 1);
    if (rule.has_input(kWindow)) rule.RequireShape(kWindow, {length});

    const Dim room = shape[1] - length;
    if (length == 0 || (room.known() && room.value() < 0)) {
      Fail("a frame of ", length, " does not fit ", rule.Describe(0));
    }
    rule.SetShape(0, {shape[0], FloorDivide(room, CountIn(rule, kStep, 1)) + 1,
                      one_sided_ ? FloorDivide(length, 2) + 1 : length, 2});
  }

  Call Bind(Binding& binding) const override {
    const Extents& shape = binding.shape(0);
    const int64_t parts = shape.size() == 3 ? shape[2] : 1;
    const int64_t step = std::min(binding.constant(kStep)->Integer(), shape[1]);
    const int64_t frames = binding.output_shape()[1];
    const int64_t bins = binding.output_shape()[2];

    int64_t length = binding.has_input(kWindow) ? binding.size(kWindow) : shape[1];
    if (binding.has_input(kLength)) length = binding.constant(kLength)->Integer();
    return Batch{.outer = shape[0],
                 .inner = frames,
                 .length = length,
                 .input = {length, parts, shape[1] * parts, step * parts, parts},
                 .output = {bins, 2, frames * bins * 2, bins * 2, 2},
                 .window = kWindow}
        .Bind(binding);
  }

 private:
  static constexpr int kStep = 1;
  static constexpr int kWindow = 2;
  static constexpr int kLength = 3;

  bool one_sided_;
};

// Fills an output of any numeric type from scalar inputs, by way of float64.
class Table : public Kernel {
 public:
  explicit Table(const Node& node)
      : type_(node.Element("output_datatype", ElementType::kFloat32)) {}

  void InferTypes(TypeRule& rule) const override { rule.SetType(0, type_); }

 private:
  ElementType type_;
};

// Triangular filters between frequencies that are evenly spaced in mels, each on a whole bin.
class MelWeightMatrix final : public Table {
 public:
  using Table::Table;

  Traits traits() const override { return {.deciding_inputs = InputSet(0, 1, 2, 3, 4)}; }

  void InferShapes(ShapeRule& rule) const override {
    CountIn(rule, 2, 1);
    rule.SetShape(0, {FloorDivide(CountIn(rule, 1, 1), 2) + 1, CountIn(rule, 0, 0)});
  }

  Call Bind(Binding& binding) const override {
    binding.WriteAs(0, ElementType::kFloat64);
    return [edges = Edges(binding), size = binding.output_size()](const Frame& frame) {
      const int64_t filters = std::ssize(edges) - 2;
      auto* matrix = frame.output<double>();
      std::fill_n(matrix, size, 0);

      for (int64_t filter = 0; filter < filters; ++filter) {
        const int64_t peak = edges[filter + 1];
        for (const int64_t foot : {edges[filter], edges[filter + 2]}) {
          for (int64_t bin = std::min(foot, peak) + 1; bin < std::max(foot, peak); ++bin) {
            matrix[bin * filters + filter] = static_cast<double>(bin - foot) / (peak - foot);
          }
        }
        matrix[peak * filters + filter] = 1;
      }
    };
  }

 private:
  static std::vector<int64_t> Edges(const Binding& binding) {
    constexpr double kBreakHertz = 700;
    const auto number = [&](int input) { return binding.constant(input)->Number(); };
    const double low = std::log1p(number(3) / kBreakHertz);
    const double high = std::log1p(number(4) / kBreakHertz);

    std::vector<int64_t> edges(binding.output_shape()[1] + 2);
    for (size_t i = 0; i < edges.size(); ++i) {
      const double hertz = kBreakHertz * std::expm1(low + (high - low) * i / edges.size());
      const double bin = std::floor((number(1) + 1) * hertz / number(2));
      if (!(bin >= 0 && bin < binding.output_shape()[0])) {
        Fail("the edges ", number(3), " and ", number(4), " Hz do not fit a sample rate of ",
             number(2));
      }
      edges[i] = static_cast<int64_t>(bin);
    }
    return edges;
  }
};

// constant - first * cos(x) + second * cos(2x), over one period.
struct CosineTerms {
  double constant;
  double first;
  double second;
};

constexpr CosineTerms kBlackman = {0.42, 0.5, 0.08};
constexpr CosineTerms kHamming = {25.0 / 46, 21.0 / 46, 0};
constexpr CosineTerms kHann = {0.5, 0.5, 0};

class CosineWindow final : public Table {
 public:
  CosineWindow(const Node& node, const CosineTerms* terms)
      : Table(node), terms_(*terms), is_periodic_(node.Flag("periodic", true)) {}

  Traits traits() const override { return {.deciding_inputs = InputSet(0)}; }

  void InferShapes(ShapeRule& rule) const override { rule.SetShape(0, {CountIn(rule, 0, 0)}); }

  Call Bind(Binding& binding) const override {
    binding.WriteAs(0, ElementType::kFloat64);
    return [this, size = binding.output_size()](const Frame& frame) {
      const int64_t period = std::max<int64_t>(is_periodic_ ? size : size - 1, 1);
      for (int64_t i = 0; i < size; ++i) {
        const double cosine = std::cos(2 * std::numbers::pi * i / period);
        frame.output<double>()[i] =
            terms_.constant - terms_.first * cosine + terms_.second * (2 * cosine * cosine - 1);
      }
    };
  }

 private:
  CosineTerms terms_;
  bool is_periodic_;
};

}  // namespace

OperatorRows SignalOperators() {
  static constexpr OperatorRow kRows[] = {
      {"BlackmanWindow", Make<CosineWindow, &kBlackman>},
      {"DFT", Make<Dft>},
      {"HammingWindow", Make<CosineWindow, &kHamming>},
      {"HannWindow", Make<CosineWindow, &kHann>},
      {"MelWeightMatrix", Make<MelWeightMatrix>},
      {"STFT", Make<Stft>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
