#include "cpu/linear/contraction.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "base/copy/copy.h"
#include "base/copy/walk.h"
#include "cpu/linear/einsum_equation.h"
#include "cpu/linear/plain_product.h"
#include "mlas/gemm/blocking.h"
#include "mlas/gemm/gemm.h"
#include "mlas/runtime/loop.h"

namespace ortolan::cpu {
namespace {

// Below this many multiply-adds for each matrix, packing it costs more than a plain loop does.
constexpr int64_t kLeastMatrixWork = 256;

Extents Pick(const Extents& values, const AxisOrder& labels) {
  Extents picked;
  for (const int64_t label : labels) picked.push_back(values[label]);
  return picked;
}

// The labels by their part in a stack of matrix products, each group in memory order.
struct Roles {
  explicit Roles(const Contraction& contraction) {
    const Extents& left = contraction.left_strides;
    const Extents& right = contraction.right_strides;
    for (size_t label = 0; label < left.size(); ++label) {
      if (left[label] == 0 && right[label] == 0) continue;
      AxisOrder& own = right[label] == 0 ? rows : (left[label] == 0 ? columns : stack);
      (contraction.is_kept[label] ? own : depth).push_back(label);
    }

    for (AxisOrder* group : {&stack, &rows, &depth, &columns}) {
      const Extents& strides = group == &columns ? right : left;
      std::ranges::sort(*group, std::greater(), [&](int64_t label) { return strides[label]; });
    }
  }

  AxisOrder stack, rows, depth, columns;
};

// The one stride that steps through several labels, if they are evenly spaced.
std::optional<int64_t> MergedStride(const Extents& sizes, const Extents& strides,
                                    const AxisOrder& labels) {
  for (size_t index = 1; index < labels.size(); ++index) {
    const int64_t inner = labels[index];
    if (strides[labels[index - 1]] != strides[inner] * sizes[inner]) return std::nullopt;
  }
  return labels.empty() ? 1 : strides[labels.back()];
}

// An operand as a stack of matrices: where it lies if it can be read so, or else a copy.
class MatrixStack {
 public:
  MatrixStack(Binding& binding, const Contraction& contraction, Extents strides,
              const AxisOrder& stack, const AxisOrder& rows, const AxisOrder& columns,
              bool needs_contiguous_rows) {
    const Extents& sizes = contraction.sizes;
    const std::optional<int64_t> row = MergedStride(sizes, strides, rows);
    const std::optional<int64_t> column = MergedStride(sizes, strides, columns);
    if (!row || !column || (needs_contiguous_rows && (*column != 1 || *row < 0))) {
      const AxisOrder labels = Joined({stack, rows, columns});
      const Extents shape = Pick(sizes, labels);
      copy_ = PlanCopy(shape, {contraction.type, Pick(strides, labels)},
                       {contraction.type, RowMajorStrides(shape)});
      copied_ = binding.ReserveScratch(ByteSize(contraction.type, shape));
      strides = StridesOfLabels(sizes, labels);
    }

    row_stride = *MergedStride(sizes, strides, rows);
    column_stride = *MergedStride(sizes, strides, columns);
    stack_sizes_ = Pick(sizes, stack);
    stack_strides_ = Pick(strides, stack);
  }

  const void* Fetch(const Frame& frame, const void* operand) const {
    if (!copy_) return operand;
    copy_(operand, frame.scratch(copied_), frame.workers());
    return frame.scratch(copied_);
  }

  template <typename T>
  const T* Matrix(const void* fetched, int64_t index) const {
    const T* matrix = static_cast<const T*>(fetched);
    for (size_t axis = stack_sizes_.size(); axis-- > 0; index /= stack_sizes_[axis]) {
      matrix += index % stack_sizes_[axis] * stack_strides_[axis];
    }
    return matrix;
  }

  int64_t row_stride;
  int64_t column_stride;

 private:
  Copier copy_;
  Scratch copied_;
  Extents stack_sizes_;
  Extents stack_strides_;
};

class MatrixProducts {
 public:
  MatrixProducts(Binding& binding, const Contraction& contraction, const Roles& roles,
                 const ProductSize& size)
      : type_(contraction.type),
        size_(size),
        count_(ElementCount(Pick(contraction.sizes, roles.stack))),
        left_(binding, contraction, contraction.left_strides, roles.stack, roles.rows, roles.depth,
              true),
        right_(binding, contraction, contraction.right_strides, roles.stack, roles.depth,
               roles.columns, type_ != ElementType::kFloat32) {
    const int workers = binding.worker_count();
    const size_t work = count_ * size.rows * size.depth * size.columns;
    shares_stack_ = count_ >= workers && mlas::TaskCount(work, workers) > 1;
    if (type_ != ElementType::kFloat32) return;

    const uint64_t bytes = uint64_t{mlas::PackedFloats(size.depth, size.columns)} * sizeof(float);
    packing_ = shares_stack_ ? binding.ReserveWorkerScratch(bytes) : binding.ReserveScratch(bytes);
  }

  void operator()(const Frame& frame, const void* left, const void* right, void* result) const {
    left = left_.Fetch(frame, left);
    right = right_.Fetch(frame, right);

    mlas::Workers one_thread;
    (shares_stack_ ? frame.workers() : one_thread).Run(count_, [&](size_t index, int worker) {
      Dispatch<float, double, int64_t>(type_, [&]<typename T>() {
        const T* a = left_.Matrix<T>(left, index);
        const T* b = right_.Matrix<T>(right, index);
        T* output = static_cast<T*>(result) + index * size_.rows * size_.columns;
        if constexpr (std::is_same_v<T, float>) {
          Multiply(a, b, output, frame.scratch<float>(packing_, worker),
                   shares_stack_ ? one_thread : frame.workers());
        } else {
          std::fill_n(output, size_.rows * size_.columns, 0);
          AddProduct<T>(size_, {a, left_.row_stride}, {b, right_.row_stride},
                        {output, size_.columns});
        }
      });
    });
  }

 private:
  void Multiply(const float* left, const float* right, float* output, float* packing,
                mlas::Workers& workers) const {
    const auto columns = static_cast<size_t>(size_.columns);
    const mlas::RightMatrix matrix = {right, static_cast<ptrdiff_t>(right_.row_stride),
                                      static_cast<ptrdiff_t>(right_.column_stride),
                                      static_cast<size_t>(size_.depth), columns};
    mlas::Multiply({.rows = static_cast<size_t>(size_.rows),
                    .left = left,
                    .left_stride = static_cast<size_t>(left_.row_stride),
                    .right = mlas::PackMatrix(matrix, packing, workers),
                    .output = output,
                    .output_stride = columns},
                   workers);
  }

  ElementType type_;
  ProductSize size_;
  int64_t count_;
  MatrixStack left_;
  MatrixStack right_;
  bool shares_stack_;
  Scratch packing_;
};

// Adds products along one line of the walk, on which the operands have these steps. Integers wrap,
// so T is unsigned for them.
template <typename T, typename LeftStep, typename RightStep>
void AddLine(const T* left, LeftStep left_step, const T* right, RightStep right_step, T* result,
             int64_t result_step, int64_t count) {
  const auto product = [=](int64_t i) { return left[i * left_step] * right[i * right_step]; };
  if (result_step == 1)
    return mlas::ForEachElement(count, [=](size_t i) { result[i] += product(i); });
  if (result_step != 0) {
    for (int64_t i = 0; i < count; ++i) result[i * result_step] += product(i);
    return;
  }

  // Several sums hide the latency of addition, and lose fewer digits.
  constexpr int64_t kSums = 16;
  T sums[kSums] = {};
  int64_t first = 0;
  for (; first + kSums <= count; first += kSums) {
    mlas::ForEachElement(kSums, [&](size_t i) { sums[i] += product(first + i); });
  }

  T total = 0;
  for (; first < count; ++first) total += product(first);
  T quarters[4];
  mlas::ForEachElement<4>(
      4, [&](size_t i) { quarters[i] = (sums[i] + sums[i + 8]) + (sums[i + 4] + sums[i + 12]); });
  *result += total + ((quarters[0] + quarters[2]) + (quarters[1] + quarters[3]));
}

template <typename T>
void AddAll(const Walk& walk, const void* left, const void* right, void* result) {
  const Walk::Offsets& steps = walk.columns().strides;
  const auto add = [&](auto left_step, auto right_step) {
    walk.Visit([&](const Walk::Tile& tile) {
      mlas::Vectorized([=, &tile, &rows = walk.rows().strides, result_step = steps[2]] {
        for (int64_t row = 0; row < tile.rows; ++row) {
          const auto start = [&](int operand) {
            return tile.offsets[operand] + row * rows[operand];
          };
          AddLine(static_cast<const T*>(left) + start(0), left_step,
                  static_cast<const T*>(right) + start(1), right_step,
                  static_cast<T*>(result) + start(2), result_step, tile.columns);
        }
      });
    });
  };

  // Steps that the compiler knows make vector code.
  constexpr std::integral_constant<int64_t, 0> kStays;
  constexpr std::integral_constant<int64_t, 1> kRuns;
  if (steps[0] == 1 && steps[1] == 1) return add(kRuns, kRuns);
  if (steps[0] == 1 && steps[1] == 0) return add(kRuns, kStays);
  if (steps[0] == 0 && steps[1] == 1) return add(kStays, kRuns);
  add(steps[0], steps[1]);
}

// For sums, dot products and outer products, which use each element too seldom to pack it.
PlannedContraction PlanLoops(const Contraction& contraction, const Roles& roles) {
  AxisOrder order = Joined({roles.stack, roles.rows, roles.columns, roles.depth});
  std::ranges::sort(order, std::greater(), [&](int64_t label) {
    return std::max(contraction.left_strides[label], contraction.right_strides[label]);
  });
  AxisOrder labels;
  std::ranges::copy_if(order, std::back_inserter(labels),
                       [&](int64_t label) { return contraction.is_kept[label]; });

  const Extents strides[] = {contraction.left_strides, contraction.right_strides,
                             StridesOfLabels(contraction.sizes, labels)};
  const size_t bytes = ByteSize(contraction.type, Pick(contraction.sizes, labels));
  const auto add_all = contraction.type == ElementType::kFloat32   ? AddAll<float>
                       : contraction.type == ElementType::kFloat64 ? AddAll<double>
                                                                   : AddAll<uint64_t>;
  return {labels, [=, walk = Walk(contraction.sizes, order, strides)](
                      const Frame&, const void* left, const void* right, void* result) {
            std::memset(result, 0, bytes);
            add_all(walk, left, right, result);
          }};
}

}  // namespace

Extents StridesOfLabels(const Extents& sizes, const AxisOrder& labels) {
  Extents strides(sizes.size(), 0);
  int64_t stride = 1;
  for (auto label = labels.rbegin(); label != labels.rend(); stride *= sizes[*label++]) {
    strides[*label] = stride;
  }
  return strides;
}

PlannedContraction PlanContraction(Binding& binding, const Contraction& contraction) {
  const Roles roles(contraction);
  const auto count = [&](const AxisOrder& labels) {
    return ElementCount(Pick(contraction.sizes, labels));
  };
  const AxisOrder labels = Joined({roles.stack, roles.rows, roles.columns});
  ByteSize(contraction.type, Pick(contraction.sizes, labels));
  ElementCount(Shape{count(labels), count(roles.depth)});  // Fails if the work overflows.

  const ProductSize size = {count(roles.rows), count(roles.depth), count(roles.columns)};
  const double work = static_cast<double>(size.rows * size.columns) * size.depth;
  if (size.columns == 1 || size.depth == 1 || work < kLeastMatrixWork) {
    return PlanLoops(contraction, roles);
  }
  return {labels, MatrixProducts(binding, contraction, roles, size)};
}

}  // namespace ortolan::cpu
