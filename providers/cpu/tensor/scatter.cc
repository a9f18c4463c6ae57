// Operators that write updates into a copy of a tensor, or into the tensor itself if nothing reads
// it later.
#include <algorithm>
#include <cmath>
#include <complex>
#include <cstring>
#include <numeric>
#include <utility>

#include "base/threads/parallel.h"
#include "cpu/tensor/element_copies.h"
#include "cpu/tensor/indices.h"

namespace ortolan::cpu {
namespace {

enum class Merging : uint8_t { kNone, kAdd, kMul, kMax, kMin, kMean };

// Row r of the updates goes to row positions[r] of the output. Updates of one element apply in
// order, so threads divide the columns.
struct Updates {
  std::span<const int64_t> positions;
  std::span<const int64_t> by_position;  // For a mean: the rows, sorted by where they go.
  const void* from;
  void* to;
  int64_t width;
};
using ApplyColumns = void (*)(const Updates& updates, int64_t begin, int64_t end);

template <typename T>
void Replace(const Updates& updates, int64_t begin, int64_t end) {
  const T* from = static_cast<const T*>(updates.from) + begin;
  T* to = static_cast<T*>(updates.to) + begin;
  const int64_t width = updates.width;

  for (const int64_t position : updates.positions) {
    if (width == 1) {
      to[position] = *from;
    } else {
      std::memcpy(to + position * width, from, (end - begin) * sizeof(T));
    }
    from += width;
  }
}

// NaN wins a maximum or minimum.
template <typename T, Merging kReduction>
T Combine(T held, T update) {
  if constexpr (kReduction == Merging::kAdd) {
    return held + update;
  } else if constexpr (kReduction == Merging::kMul) {
    return held * update;
  } else {
    const bool is_beyond = kReduction == Merging::kMax ? update > held : update < held;
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(update)) return update;
    }
    return is_beyond ? update : held;
  }
}

template <typename T, Merging kReduction>
void MergeRange(const Updates& updates, int64_t begin, int64_t end) {
  const T* from = static_cast<const T*>(updates.from);
  for (const int64_t position : updates.positions) {
    T* to = static_cast<T*>(updates.to) + position * updates.width;
    int64_t column = begin;

    // The compiler vectorizes a fixed number of elements that cannot overlap the output.
    for (T block[8]; column + std::ssize(block) <= end; column += std::ssize(block)) {
      std::copy_n(from + column, std::size(block), block);
      for (int64_t lane = 0; lane < std::ssize(block); ++lane) {
        to[column + lane] = Combine<T, kReduction>(to[column + lane], block[lane]);
      }
    }
    for (; column < end; ++column) to[column] = Combine<T, kReduction>(to[column], from[column]);
    from += updates.width;
  }
}

// The mean of a known number of terms, rounded down for integers. Each term is divided first, so
// no sum overflows.
template <typename T>
class Mean {
 public:
  explicit Mean(size_t count) : count_(count) {}

  void Add(T term) {
    sum_ += term / count_;
    if constexpr (std::is_integral_v<T>) remainders_ += term % count_;
  }

  T result() const {
    if constexpr (std::is_integral_v<T>) {
      return sum_ + remainders_ / count_ - (std::cmp_less(remainders_ % count_, 0) ? 1 : 0);
    } else {
      return static_cast<T>(sum_);
    }
  }

 private:
  using Sum = std::conditional_t<std::is_integral_v<T>, T, double>;
  Sum count_;
  Sum sum_ = 0;
  Sum remainders_ = 0;
};

template <typename T>
void Average(const Updates& updates, int64_t begin, int64_t end) {
  const T* from = static_cast<const T*>(updates.from);
  for (std::span<const int64_t> rest = updates.by_position; !rest.empty();) {
    const int64_t position = updates.positions[rest.front()];
    size_t count = 1;
    while (count < rest.size() && updates.positions[rest[count]] == position) ++count;

    T* to = static_cast<T*>(updates.to) + position * updates.width;
    for (int64_t column = begin; column < end; ++column) {
      Mean<T> mean(count + 1);
      mean.Add(to[column]);
      for (const int64_t row : rest.first(count)) mean.Add(from[row * updates.width + column]);
      to[column] = mean.result();
    }
    rest = rest.subspan(count);
  }
}

template <typename T>
ApplyColumns ChooseArithmetic(Merging reduction) {
  return reduction == Merging::kAdd ? MergeRange<T, Merging::kAdd> : MergeRange<T, Merging::kMul>;
}

ApplyColumns ChooseApply(ElementType type, Merging reduction) {
  switch (reduction) {
    case Merging::kNone:
      return DispatchWidth(type, []<typename T>() -> ApplyColumns { return Replace<T>; });
    case Merging::kAdd:
    case Merging::kMul:
      if (IsInteger(type)) return ChooseArithmetic<uint64_t>(reduction);  // Which may wrap.
      if (type == ElementType::kComplex64) return ChooseArithmetic<std::complex<float>>(reduction);
      if (type == ElementType::kComplex128) {
        return ChooseArithmetic<std::complex<double>>(reduction);
      }
      return Dispatch<float, double>(type,
                                     [&]<typename T>() { return ChooseArithmetic<T>(reduction); });
    default:
      return Dispatch<float, double, int64_t, uint64_t>(type, [&]<typename T>() -> ApplyColumns {
        if (reduction == Merging::kMean) return Average<T>;
        return reduction == Merging::kMax ? MergeRange<T, Merging::kMax>
                                          : MergeRange<T, Merging::kMin>;
      });
  }
}

// Plans the first step of every operator here: the output becomes input 0.
Call BindCopyOfData(Binding& binding, ElementType type) {
  binding.AllowInPlace(0, 0);
  const Layout flat{type, {1}};

  return [copy = PlanCopy({binding.size(0)}, flat, flat)](const Frame& frame) {
    if (frame.input(0) != frame.output()) copy(frame.input(0), frame.output(), frame.workers());
  };
}

// What ScatterElements and ScatterND share: all but how they find the positions.
class Scatter : public Kernel {
 public:
  explicit Scatter(const Node& node)
      : reduction_(
            node.Choice<Merging>("reduction", {"none", "add", "mul", "max", "min", "mean"})) {}

 protected:
  using FindPositions = std::function<std::span<const int64_t>(const Frame&)>;

  Call BindRows(Binding& binding, int64_t width, FindPositions find_positions) const {
    // Threads keep to whole cache lines, as far as rows do.
    constexpr int64_t kColumnsPerBlock = 64;

    const ElementType type = ComputeType(binding.type(0));
    binding.ReadAs(0, type);
    binding.ReadAs(2, type);
    binding.WriteAs(0, type);

    const ApplyColumns apply = ChooseApply(type, reduction_);
    const Call copy_data = BindCopyOfData(binding, type);
    const int64_t rows = binding.size(2) / width;
    const size_t sorted_rows = reduction_ == Merging::kMean ? rows : 0;
    const Scratch order = binding.ReserveScratch(sorted_rows * sizeof(int64_t));

    return [=, find_positions = std::move(find_positions)](const Frame& frame) {
      const std::span<const int64_t> positions = find_positions(frame);
      const std::span<int64_t> by_position(frame.scratch<int64_t>(order), sorted_rows);
      SortRows(positions, by_position);
      copy_data(frame);

      const Updates updates{positions, by_position, frame.input(2), frame.output(), width};
      const int64_t blocks = (width - 1) / kColumnsPerBlock + 1;
      ParallelRanges(
          frame.workers(), blocks, rows * kColumnsPerBlock, [&](int64_t begin, int64_t end, int) {
            apply(updates, begin * kColumnsPerBlock, std::min(end * kColumnsPerBlock, width));
          });
    };
  }

 private:
  static void SortRows(std::span<const int64_t> positions, std::span<int64_t> rows) {
    std::iota(rows.begin(), rows.end(), 0);
    std::ranges::sort(rows, {}, [&](int64_t row) { return std::pair(positions[row], row); });
  }

  ElementType ComputeType(ElementType type) const {
    if (reduction_ == Merging::kNone || type == ElementType::kUint64) return type;

    // A float cannot wrap, so a sum of many trues stays true.
    if (type == ElementType::kBool) return ElementType::kFloat32;
    return IsInteger(type) ? ElementType::kInt64 : ArithmeticType(type);
  }

  Merging reduction_;
};

class ScatterElements final : public Scatter {
 public:
  explicit ScatterElements(const Node& node) : Scatter(node), axis_(node.Int("axis", 0)) {}

  void InferShapes(ShapeRule& rule) const override {
    ElementIndices::Check(rule, rule.Axis(axis_));
    rule.RequireShape(2, rule.shape(1));
    rule.SetShape(0, rule.shape(0));
  }

  Call Bind(Binding& binding) const override {
    if (IndexesWholeRows(binding)) return BindWholeRows(binding);

    const ElementIndices indices(binding, binding.Axis(axis_), RowMajorStrides(binding.shape(0)));
    const size_t count = binding.size(1);
    const Scratch scratch = binding.ReserveScratch(count * sizeof(int64_t));

    return BindRows(binding, 1, [=](const Frame& frame) {
      auto* positions = frame.scratch<int64_t>(scratch);
      indices.ForEach(frame, [=](int64_t entry, int64_t offset) { positions[entry] = offset; });
      return std::span<const int64_t>(positions, count);
    });
  }

 private:
  // Exporters write `data[list] = rows` with the list expanded to the shape of the rows.
  bool IndexesWholeRows(const Binding& binding) const {
    const Extents& shape = binding.shape(1);
    for (size_t axis = 1; axis < shape.size(); ++axis) {
      if (shape[axis] != binding.shape(0)[axis]) return false;
      if (shape[axis] > 1 && binding.strides(1)[axis] != 0) return false;
    }
    return binding.Axis(axis_) == 0 && binding.type(1) == ElementType::kInt64;
  }

  Call BindWholeRows(Binding& binding) const {
    const IndexRange range(binding, 0, 0);
    const int64_t stride = binding.ReadStrided(1)[0];
    const int64_t rows = binding.shape(1)[0];
    const Scratch scratch = binding.ReserveScratch(rows * sizeof(int64_t));

    return BindRows(binding, binding.size(0) / range.size(), [=](const Frame& frame) {
      auto* positions = frame.scratch<int64_t>(scratch);
      for (int64_t row = 0; row < rows; ++row) {
        positions[row] = range.Position(frame.input<int64_t>(1)[row * stride]);
      }
      return std::span<const int64_t>(positions, rows);
    });
  }

  int64_t axis_;
};

class ScatterND final : public Scatter {
 public:
  using Scatter::Scatter;

  void InferShapes(ShapeRule& rule) const override {
    const std::optional<Shape> slices = IndexTuples::SlicesShape(rule, 0);
    if (slices) rule.RequireShape(2, *slices);
    rule.SetShape(0, rule.shape(0));
  }

  Call Bind(Binding& binding) const override {
    const IndexTuples tuples(binding, 0);
    return BindRows(binding, tuples.slice_size(),
                    [tuples](const Frame& frame) { return tuples.Positions(frame); });
  }
};

// Writes new steps into a key-value cache of fixed length, at a position for each batch entry.
class TensorScatter final : public Kernel {
 public:
  explicit TensorScatter(const Node& node)
      : axis_(node.Int("axis", -2)),
        is_circular_(node.Choice("mode", {"linear", "circular"}) == 1) {}

  Traits traits() const override { return {.updates = {{.input = 0, .output = 0}}}; }

  void InferShapes(ShapeRule& rule) const override {
    const int axis = rule.Axis(axis_);
    if (axis == 0) Fail("axis ", axis_, " is the batch axis of ", rule.Describe(0));

    Shape update = rule.shape(0);
    update[axis] = Dim::Unknown();
    rule.RequireShape(1, update);
    if (rule.has_input(2)) rule.RequireSize(2, update[0]);

    const Dim room = rule.shape(0)[axis] - rule.shape(1)[axis];
    if (room.known() && room.value() < 0) {
      Fail(rule.Describe(1), ", is longer than ", rule.Describe(0));
    }
    rule.SetShape(0, rule.shape(0));
  }

  Call Bind(Binding& binding) const override {
    const int axis = binding.Axis(axis_);
    const AroundAxis cache(binding.shape(0), axis);
    const int64_t steps = binding.shape(1)[axis];
    const int64_t heads = cache.outer / binding.shape(0)[0];
    const size_t step_bytes = cache.inner * SizeOf(binding.type(0));
    Call copy_cache = BindCopyOfData(binding, binding.type(0));
    if (steps == 0) return copy_cache;

    return [=, this](const Frame& frame) {
      copy_cache(frame);

      const auto* starts = frame.input<int64_t>(2);
      const auto write = [&](int64_t begin, int64_t end, int) {
        for (int64_t outer = begin; outer < end; ++outer) {
          const int64_t start = starts ? Start(starts[outer / heads], steps, cache.size) : 0;
          const size_t before_end = std::min(steps, cache.size - start) * step_bytes;
          const auto* from = frame.input<std::byte>(1) + outer * steps * step_bytes;
          auto* to = frame.output<std::byte>() + outer * cache.size * step_bytes;

          std::memcpy(to + start * step_bytes, from, before_end);
          std::memcpy(to, from + before_end, steps * step_bytes - before_end);
        }
      };
      ParallelRanges(frame.workers(), cache.outer, steps * cache.inner, write);
    };
  }

 private:
  int64_t Start(int64_t index, int64_t steps, int64_t length) const {
    if (is_circular_) return (index % length + length) % length;
    if (index < 0 || index > length - steps) {
      Fail(steps, " steps from position ", index, " do not fit a cache of length ", length);
    }
    return index;
  }

  int64_t axis_;
  bool is_circular_;
};

}  // namespace

OperatorRows ScatterOperators() {
  static constexpr OperatorRow kRows[] = {
      {"ScatterElements", Make<ScatterElements>},
      {"ScatterND", Make<ScatterND>},
      {"TensorScatter", Make<TensorScatter>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
