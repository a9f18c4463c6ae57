// Operators that find where the largest or smallest element of each line is.

#include <algorithm>
#include <bit>

#include "cpu/elementwise/tile_loop.h"
#include "cpu/reduce/line_reducer.h"

namespace ortolan::cpu {
namespace {

using mlas::ReductionKind;

// Finds where the extreme of each line is; a NaN counts as that. Where mlas has no kernel for it, a
// reduction gives the extreme, and a second pass compares for equality.
class ExtremeFinder {
 public:
  ExtremeFinder(Binding& binding, const Lines& lines, ReductionKind kind, bool takes_last)
      : reducer_(binding, lines),
        extremes_(binding.ReserveScratch(lines.count() * SizeOf(lines.whole.type))),
        kind_(kind),
        takes_last_(takes_last) {}

  void Find(const Frame& frame, int64_t* positions) const {
    const Lines& lines = reducer_.lines();
    const int64_t longest = lines.inner == 1 ? mlas::kLongestLocatedRow : INT32_MAX;
    if (lines.whole.type == ElementType::kFloat32 && lines.size <= longest) {
      return FindInOnePass(frame, positions);
    }

    reducer_.Reduce(frame, kind_, frame.input(0), frame.scratch(extremes_));

    // Integers are equal when their bits are.
    const auto search = [&]<typename T>() { return &ExtremeFinder::Search<T>; };
    const ElementType type = lines.whole.type;
    const auto method =
        IsFloat(type) ? Dispatch<float, double>(type, search) : DispatchBits(type, search);
    ForEachLineBlock(frame.workers(), lines, 4,
                     [&](const LineBlock& block) { (this->*method)(frame, block, positions); });
  }

 private:
  void FindInOnePass(const Frame& frame, int64_t* positions) const {
    const Lines& lines = reducer_.lines();
    const mlas::ReductionKernels& kernels = *mlas::ActiveKernels().reduction;
    ForEachLineBlock(frame.workers(), lines, 2, [&](const LineBlock& block) {
      const float* input = frame.input<float>(0) + block.offset;
      if (lines.inner == 1) {
        kernels.locate_in_short_rows(kind_, takes_last_, input, lines.size, block.line_count,
                                     lines.size, positions + block.first_line);
      } else {
        kernels.locate_in_columns(kind_, takes_last_, input, lines.inner, lines.size,
                                  block.line_count, positions + block.first_line);
      }
    });
  }

  template <typename T>
  static bool Matches(T x, T extreme) {
    return (x == extreme) | (x != x);  // NOLINT(misc-redundant-expression)
  }

  template <typename T>
  void Search(const Frame& frame, const LineBlock& block, int64_t* positions) const {
    const Lines& lines = reducer_.lines();
    const T* input = frame.input<T>(0) + block.offset;
    const T* extremes = frame.scratch<T>(extremes_) + block.first_line;
    positions += block.first_line;

    if (lines.inner == 1) {
      for (int64_t line = 0; line < block.line_count; ++line, input += lines.size) {
        positions[line] = SearchRow(input, lines.size, extremes[line]);
      }
      return;
    }

    // The match that is wanted comes last, and overwrites the others.
    for (int64_t step = 0; step < lines.size; ++step) {
      const int64_t position = takes_last_ ? step : lines.size - 1 - step;
      const T* row = input + position * lines.inner;
      mlas::ForManyElements(block.line_count, [=](size_t line) {
        const int64_t mask = -static_cast<int64_t>(Matches(row[line], extremes[line]));
        positions[line] = (position & mask) | (positions[line] & ~mask);
      });
    }
  }

  template <typename T>
  int64_t SearchRow(const T* row, int64_t size, T extreme) const {
    if (takes_last_) {
      while (size > 1 && !Matches(row[size - 1], extreme)) --size;
      return size - 1;
    }

    // Whole blocks are ruled out first, in vector code. Within one, no branch depends on the data.
    constexpr int64_t kBlock = 32;
    int64_t first = 0;
    for (; first + kBlock < size; first += kBlock) {
      int32_t matches = 0;
      for (int64_t i = 0; i < kBlock; ++i) matches += Matches(row[first + i], extreme);
      if (matches > 0) break;
    }

    uint64_t matches = 0;
    for (int64_t i = std::min(size, first + kBlock); i-- > first;) {
      matches = 2 * matches + Matches(row[i], extreme);
    }
    return first + std::countr_zero(matches);
  }

  Reducer reducer_;
  Scratch extremes_;
  ReductionKind kind_;
  bool takes_last_;
};

// ArgMax and ArgMin.
class ArgExtreme final : public Kernel {
 public:
  ArgExtreme(const Node& node, ReductionKind kind)
      : kind_(kind),
        axis_(node.Int("axis", 0)),
        keeps_axis_(node.Flag("keepdims", true)),
        takes_last_(node.Flag("select_last_index")) {}

  void InferTypes(TypeRule& rule) const override { rule.SetType(0, ElementType::kInt64); }

  void InferShapes(ShapeRule& rule) const override {
    rule.SetShape(0, ReducedShape(rule.shape(0), {rule.Axis(axis_)}, keeps_axis_));
  }

  Call Bind(Binding& binding) const override {
    const Extents axes = {binding.Axis(axis_)};
    const Lines lines = ReadLines(binding, ArithmeticType(binding.type(0)), axes);
    if (lines.size == 0) Fail("axis ", axis_, " of ", binding.Describe(0), ", is empty");
    WritePerLine(binding, 0, lines, axes);

    return [finder = ExtremeFinder(binding, lines, kind_, takes_last_)](const Frame& frame) {
      finder.Find(frame, frame.output<int64_t>());
    };
  }

 private:
  ReductionKind kind_;
  int64_t axis_;
  bool keeps_axis_;
  bool takes_last_;
};

class Hardmax final : public Kernel {
 public:
  explicit Hardmax(const Node& node) : axis_(node.Int("axis", -1)) {}

  void InferShapes(ShapeRule& rule) const override {
    rule.Axis(axis_);
    rule.SetShape(0, rule.shape(0));
  }

  Call Bind(Binding& binding) const override {
    const Lines lines = ReadLines(binding, binding.ComputeInFloat(), {binding.Axis(axis_)});
    WriteLikeInput(binding, lines);
    const ExtremeFinder finder(binding, lines, ReductionKind::kMax, false);
    const Scratch positions = binding.ReserveScratch(lines.count() * sizeof(int64_t));

    return Dispatch<float, double>(lines.whole.type, [&]<typename T>() -> Call {
      return [=](const Frame& frame) {
        auto* found = frame.scratch<int64_t>(positions);
        finder.Find(frame, found);

        std::fill_n(frame.output<T>(), lines.count() * lines.size, 0);
        for (int64_t line = 0; line < lines.count(); ++line) {
          frame.output<T>()[lines.start(line) + found[line] * lines.inner] = 1;
        }
      };
    });
  }

 private:
  int64_t axis_;
};

}  // namespace

OperatorRows ExtremeOperators() {
  static constexpr OperatorRow kRows[] = {
      {"ArgMax", Make<ArgExtreme, ReductionKind::kMax>},
      {"ArgMin", Make<ArgExtreme, ReductionKind::kMin>},
      {"Hardmax", Make<Hardmax>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
