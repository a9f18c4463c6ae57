// Operators that order elements. They turn each into an unsigned key of the same order, so that one
// sort serves every type.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "base/threads/parallel.h"
#include "cpu/common/line_layout.h"
#include "cpu/tensor/element_copies.h"
#include "mlas/runtime/loop.h"

namespace ortolan::cpu {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63;
constexpr uint64_t kLargestKey = std::numeric_limits<uint64_t>::max();

// The two zeros are equal, and so are all NaNs, which come last.
template <typename T>
uint64_t KeyOf(T element) {
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<int64_t>(static_cast<double>(element) + 0.0);
    return std::isnan(element) ? kLargestKey : bits ^ ((bits >> 63) | kSignBit);
  } else {
    return std::is_signed_v<T> ? element ^ kSignBit : element;
  }
}

// The type among those of DispatchOrdered that holds every element of `type`.
ElementType OrderedType(ElementType type) {
  if (IsFloat(type)) return ArithmeticType(type);
  return type == ElementType::kUint64 ? type : ElementType::kInt64;
}

template <typename Body>
auto DispatchOrdered(ElementType type, const Body& body) {
  return Dispatch<float, double, int64_t, uint64_t>(OrderedType(type), body);
}

struct Entry {
  uint64_t key;
  int64_t index;

  friend bool operator<(const Entry& a, const Entry& b) {
    return a.key != b.key ? a.key < b.key : a.index < b.index;
  }
};

// Finds the `count` least entries of a stream whose indices rise, in linear time. Entries that beat
// the present bound are collected. When the buffer is full, a selection keeps the best and lowers
// the bound, after which most of a long stream fails one comparison.
class LeastEntries {
 public:
  static int64_t BufferSize(int64_t count) { return 2 * count; }

  LeastEntries(int64_t count, Entry* buffer) : count_(count), buffer_(buffer) {}

  // The entry to beat, or null while there is none.
  const Entry* bound() const { return has_bound_ ? &buffer_[count_ - 1] : nullptr; }

  void Offer(Entry entry) {
    // A later entry loses a tie.
    if (has_bound_ && entry.key >= buffer_[count_ - 1].key) return;

    if (count_ <= kMostKeptSorted) return Insert(entry);
    buffer_[size_++] = entry;
    if (size_ == BufferSize(count_)) Select();
  }

  const Entry* Sorted() {
    if (size_ > count_) Select();
    if (count_ > kMostKeptSorted) std::sort(buffer_, buffer_ + count_);
    return buffer_;
  }

 private:
  // So few entries are shifted faster than a selection starts.
  static constexpr int64_t kMostKeptSorted = 16;

  void Insert(Entry entry) {
    int64_t place = has_bound_ ? count_ - 1 : size_++;
    for (; place > 0 && entry.key < buffer_[place - 1].key; --place) {
      buffer_[place] = buffer_[place - 1];
    }
    buffer_[place] = entry;
    has_bound_ = size_ == count_;
  }

  void Select() {
    std::nth_element(buffer_, buffer_ + count_ - 1, buffer_ + size_);
    size_ = count_;
    has_bound_ = true;
  }

  int64_t count_;
  Entry* buffer_;
  int64_t size_ = 0;
  bool has_bound_ = false;
};

constexpr int64_t kBlockSize = 16;

// Whether no element of a block can beat `bound`. This vectorizes, unlike the making of keys.
template <typename T>
bool AllFallShort(const T* block, T bound, bool seeks_largest) {
  int count = 0;
  if (seeks_largest) {
    for (int64_t index = 0; index < kBlockSize; ++index) count += block[index] <= bound;
  } else {
    for (int64_t index = 0; index < kBlockSize; ++index) count += block[index] >= bound;
  }
  return count == kBlockSize;
}

// The best element of each of `count` neighbouring lines, and its index.
template <typename T, bool kSeeksLargest>
void FindBest(const T* input, const Lines& lines, int64_t count, T* values, int64_t* indices) {
  const auto precedes = [](T a, T b) {
    return (a < b) | ((a == a) & (b != b));  // NOLINT(misc-redundant-expression)
  };
  const int64_t line_stride = lines.inner == 1 ? lines.size : 1;
  T gathered[kMostColumns];

  for (int64_t index = 0; index < lines.size; ++index) {
    const T* row = input + index * lines.inner;
    if (line_stride != 1) {
      for (int64_t line = 0; line < count; ++line) gathered[line] = row[line * line_stride];
      row = gathered;
    }
    if (index == 0) {
      std::copy_n(row, count, values);
      std::fill_n(indices, count, 0);
      continue;
    }
    mlas::ForManyElements(count, [=](size_t line) {
      const T x = row[line];
      const T best = values[line];
      const bool wins = kSeeksLargest ? precedes(best, x) : precedes(x, best);
      values[line] = wins ? x : best;
      indices[line] += (index - indices[line]) & -static_cast<int64_t>(wins);
    });
  }
}

// Results are always sorted, which "sorted=0" allows. Of equal elements the first ones win.
class TopK final : public Kernel {
 public:
  explicit TopK(const Node& node)
      : axis_(node.Int("axis", -1)), flip_(node.Flag("largest", true) ? kLargestKey : 0) {}

  Traits traits() const override { return {.deciding_inputs = InputSet(1)}; }

  void InferTypes(TypeRule& rule) const override {
    rule.SetType(0, rule.type(0));
    rule.SetType(1, ElementType::kInt64);
  }

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireSize(1, 1);
    const Dim count = rule.Dims(1).value_or(UnknownShape(1)).front();

    Shape shape = rule.shape(0);
    Dim& size = shape[rule.Axis(axis_)];
    if (count.known() && size.known() && count.value() > size.value()) {
      Fail("k is ", count, ", which is more than axis ", axis_, " holds in ", rule.Describe(0));
    }
    size = count;
    rule.SetShape(0, shape);
    rule.SetShape(1, shape);
  }

  Call Bind(Binding& binding) const override {
    binding.ReadAs(0, OrderedType(binding.type(0)));
    binding.WriteAs(0, OrderedType(binding.type(0)));

    const AxisOrder order = binding.order(0);
    const AroundAxis input(binding.shape(0), binding.Axis(axis_), order);
    const int64_t count = binding.constant(1)->Integer();
    const bool has_many_lines =
        input.inner >= kBlockSize ||
        (input.size < 2 * kBlockSize && input.outer * input.inner >= kBlockSize);
    if (count == 1 && has_many_lines) {
      return DispatchOrdered(binding.type(0), [&]<typename T>() { return BindBest<T>(binding); });
    }

    // A few long columns are better turned into rows.
    AxisOrder read = order;
    if (input.inner < kBlockSize && input.size >= kLeastTurnedSize * count) {
      const auto axis = std::ranges::find(read, binding.Axis(axis_));
      std::rotate(axis, axis + 1, read.end());
    }
    return BindSelection(binding, read, count);
  }

 private:
  static constexpr int64_t kCostPerElement = 8;
  static constexpr int64_t kCostPerResult = 256;
  static constexpr int64_t kLeastTurnedSize = 64;

  Call BindSelection(Binding& binding, const AxisOrder& order, int64_t count) const {
    binding.ReadInOrder(0, order);
    for (const int output : {0, 1}) {
      if (binding.has_output(output)) binding.WriteInOrder(output, order);
    }

    const AroundAxis input(binding.shape(0), binding.Axis(axis_), order);
    const Scratch buffer =
        binding.ReserveWorkerScratch(LeastEntries::BufferSize(count) * sizeof(Entry));
    const auto select =
        DispatchOrdered(binding.type(0), [&]<typename T>() { return &TopK::Select<T>; });

    return [=, this](const Frame& frame) {
      const auto select_lines = [&](int64_t begin, int64_t end, int worker) {
        for (int64_t line = begin; line < end; ++line) {
          (this->*select)(frame, input, line, count, frame.scratch<Entry>(buffer, worker));
        }
      };
      const int64_t cost = input.size * kCostPerElement + count * kCostPerResult;
      ParallelRanges(frame.workers(), input.outer * input.inner, cost, select_lines);
    };
  }

  // With k = 1 and no block to rule out, many lines advance side by side without a branch.
  template <typename T>
  Call BindBest(Binding& binding) const {
    const Extents axes = {binding.Axis(axis_)};
    const Lines lines = ReadLines(binding, kTypeOf<T>, axes);
    for (const int output : {0, 1}) WritePerLine(binding, output, lines, axes);

    return [lines, flip = flip_](const Frame& frame) {
      ForEachLineBlock(frame.workers(), lines, kCostPerElement, [&](const LineBlock& block) {
        for (int64_t done = 0; done < block.line_count; done += kMostColumns) {
          const int64_t first = block.first_line + done;
          const int64_t count = std::min(block.line_count - done, kMostColumns);
          T values[kMostColumns];
          int64_t indices[kMostColumns];
          const auto find = flip != 0 ? FindBest<T, true> : FindBest<T, false>;
          find(frame.input<T>(0) + lines.start(first), lines, count, values, indices);

          if (T* output = frame.output<T>(0)) std::copy_n(values, count, output + first);
          if (auto* output = frame.output<int64_t>(1)) std::copy_n(indices, count, output + first);
        }
      });
    };
  }

  template <typename T>
  void Select(const Frame& frame, AroundAxis input, int64_t line, int64_t count,
              Entry* buffer) const {
    const int64_t outer = line / input.inner;
    const int64_t inner = line % input.inner;
    const T* elements = frame.input<T>(0) + outer * input.size * input.inner + inner;

    LeastEntries least(count, buffer);
    const uint64_t flip = flip_;
    for (int64_t start = 0; start < input.size; start += kBlockSize) {
      const int64_t end = std::min(start + kBlockSize, input.size);
      if (input.inner == 1 && end - start == kBlockSize && least.bound() &&
          AllFallShort(elements + start, elements[least.bound()->index], flip != 0)) {
        continue;
      }
      for (int64_t index = start; index < end; ++index) {
        least.Offer({KeyOf(elements[index * input.inner]) ^ flip, index});
      }
    }

    const Entry* best = least.Sorted();
    T* values = frame.output<T>(0);
    auto* indices = frame.output<int64_t>(1);
    for (int64_t place = 0; place < count; ++place) {
      const int64_t offset = (outer * count + place) * input.inner + inner;
      if (values) values[offset] = elements[best[place].index * input.inner];
      if (indices) indices[offset] = best[place].index;
    }
  }

  int64_t axis_;
  uint64_t flip_;
};

// Keeps the order of equal keys. It takes one pass for each byte in which the keys differ, which
// for small integers is far less than comparing them.
void SortByKeys(std::span<Entry> entries) {
  constexpr size_t kLeastForPasses = 256;
  if (entries.size() < kLeastForPasses) return std::sort(entries.begin(), entries.end());

  uint64_t differing = 0;
  for (const Entry& entry : entries) differing |= entry.key ^ entries[0].key;

  std::vector<Entry> source(entries.size());
  for (int shift = 0; shift < 64; shift += 8) {
    if ((differing >> shift & 0xFF) == 0) continue;

    size_t places[257] = {};
    std::ranges::copy(entries, source.begin());
    for (const Entry& entry : source) ++places[(entry.key >> shift & 0xFF) + 1];
    std::partial_sum(places, std::end(places), places);
    for (const Entry& entry : source) entries[places[entry.key >> shift & 0xFF]++] = entry;
  }
}

// A string's key is its rank among the distinct ones.
std::vector<uint64_t> KeysOfStrings(std::span<const Text> strings) {
  std::vector<Text> sorted(strings.begin(), strings.end());
  std::sort(sorted.begin(), sorted.end());

  std::vector<uint64_t> keys;
  for (const Text text : strings) {
    keys.push_back(std::lower_bound(sorted.begin(), sorted.end(), text) - sorted.begin());
  }
  return keys;
}

// One key for each element, or two for a complex one.
std::vector<uint64_t> KeysOf(const Tensor& tensor) {
  if (tensor.type() == ElementType::kString) return KeysOfStrings(tensor.elements<Text>());

  const Tensor parts = RealParts(tensor);
  const Tensor ordered = parts.ConvertedTo(OrderedType(parts.type()));
  std::vector<uint64_t> keys(ordered.size());
  DispatchOrdered(ordered.type(), [&]<typename T>() {
    std::ranges::transform(ordered.elements<T>(), keys.begin(), KeyOf<T>);
  });
  return keys;
}

class Unique final : public DynamicKernel {
 public:
  explicit Unique(const Node& node)
      : flattens_(!node.Has("axis")),
        axis_(node.Int("axis", 0)),
        sorts_(node.Flag("sorted", true)) {}

  void InferTypes(TypeRule& rule) const override {
    rule.SetType(0, rule.type(0));
    for (const int list : {kFirsts, kInverse, kCounts}) rule.SetType(list, ElementType::kInt64);
  }

  void InferShapes(ShapeRule& rule) const override {
    Shape shape = flattens_ ? Shape{ElementCount(rule.shape(0))} : rule.shape(0);
    Dim& size = shape[NormalizeAxis(axis_, static_cast<int>(shape.size()))];
    rule.SetShape(kInverse, {size});

    size = Dim::Unknown();
    rule.SetShape(kFirsts, {size});
    rule.SetShape(kCounts, {size});
    rule.SetShape(0, shape);
  }

  void Evaluate(const Evaluation& evaluation) const override {
    const Tensor& input = evaluation.input(0);
    Extents shape = flattens_ ? Extents{input.size()} : input.shape();
    const int axis = NormalizeAxis(axis_, static_cast<int>(shape.size()));
    const AroundAxis source(shape, axis);

    // Numbers the groups of equal slices as they first occur, in sorted order or in the input's.
    const std::vector<Entry> sorted = SortedSlices(input, source);
    std::vector<int64_t> inverse(source.size);
    for (const Entry& slice : sorted) inverse[slice.index] = slice.key;

    std::vector<int64_t> numbers(source.size, -1);
    std::vector<int64_t> firsts;
    std::vector<int64_t> counts;
    for (int64_t place = 0; place < source.size; ++place) {
      const int64_t slice = sorts_ ? sorted[place].index : place;
      int64_t& number = numbers[inverse[slice]];
      if (number < 0) {
        number = std::ssize(firsts);
        firsts.push_back(slice);
        counts.push_back(0);
      }
      inverse[slice] = number;
      ++counts[number];
    }

    shape[axis] = std::ssize(firsts);
    const Tensor distinct(input.type(), shape);
    GatherRows(input.type(), source, firsts, input.data(), distinct.mutable_data(),
               evaluation.workers());
    evaluation.SetOutput(0, distinct);
    evaluation.SetOutput(kFirsts, Tensor::List(firsts));
    evaluation.SetOutput(kInverse, Tensor::List(inverse));
    evaluation.SetOutput(kCounts, Tensor::List(counts));
  }

 private:
  enum Output : uint8_t { kFirsts = 1, kInverse, kCounts };

  // The slices in lexicographic order. Equal ones share a key: the place of the first of them. Each
  // round sorts the groups that are equal so far by one more element.
  static std::vector<Entry> SortedSlices(const Tensor& input, const AroundAxis& source) {
    std::vector<Entry> slices(source.size);
    for (int64_t slice = 0; slice < source.size; ++slice) slices[slice] = {0, slice};
    if (input.size() == 0) return slices;

    const std::vector<uint64_t> keys = KeysOf(input);
    const int64_t inner = source.inner * (std::ssize(keys) / input.size());
    for (int64_t outer = 0; outer < source.outer; ++outer) {
      for (int64_t column = 0; column < inner; ++column) {
        Refine(slices, keys.data() + outer * source.size * inner + column, inner);
      }
    }
    return slices;
  }

  static void Refine(std::span<Entry> slices, const uint64_t* keys, int64_t stride) {
    for (size_t begin = 0, end = 0; begin < slices.size(); begin = end) {
      for (; end < slices.size() && slices[end].key == begin; ++end) {
        slices[end].key = keys[slices[end].index * stride];
      }
      SortByKeys(slices.subspan(begin, end - begin));

      size_t group = begin;
      uint64_t group_key = slices[begin].key;
      for (size_t place = begin; place < end; ++place) {
        if (slices[place].key != group_key) group = place;
        group_key = std::exchange(slices[place].key, group);
      }
    }
  }

  bool flattens_;
  int64_t axis_;
  bool sorts_;
};

}  // namespace

OperatorRows SortingOperators() {
  static constexpr OperatorRow kRows[] = {{"TopK", Make<TopK>}, {"Unique", Make<Unique>}};
  return kRows;
}

}  // namespace ortolan::cpu
