#include "cpu/linear/matrix_product.h"

#include <algorithm>
#include <limits>

#include "base/threads/parallel.h"
#include "cpu/attention/live_rows.h"
#include "cpu/common/arithmetic.h"
#include "cpu/common/checks.h"
#include "cpu/common/weights.h"
#include "cpu/elementwise/tile_loop.h"
#include "cpu/linear/plain_product.h"
#include "mlas/gemm/blocking.h"
#include "mlas/gemm/gemm.h"
#include "mlas/gemm/gemv.h"
#include "mlas/runtime/loop.h"
#include "mlas/vector/elementwise.h"

namespace ortolan::cpu {
namespace {

// The axes of an operand in the order stack..., rows, columns.
AxisOrder MatrixAxes(size_t rank, MatrixForm form) {
  AxisOrder axes = RowMajorOrder(rank);
  if (rank < 2) return axes;

  if (form.rows_first) std::rotate(axes.begin(), axes.begin() + 1, axes.end() - 1);
  if (form.transposed) std::swap(axes[rank - 2], axes[rank - 1]);
  return axes;
}

// Puts an operand's sizes or strides in that order. A vector gains an axis, of `missing`, that
// makes it a row on the left and a column on the right.
template <typename List>
List AsMatrices(const List& list, MatrixForm form, int input, int64_t missing = 1) {
  List ordered;
  for (const int64_t axis : MatrixAxes(list.size(), form)) ordered.push_back(list[axis]);
  if (list.size() == 1) ordered.insert(ordered.begin() + (input == MatrixProduct::kRight), missing);
  return ordered;
}

template <typename List>
List StackOf(const List& matrices) {
  return List(matrices.begin(), matrices.end() - 2);
}

// An operand as a stack of matrices.
struct Matrices {
  int64_t rows() const { return shape.end()[-2]; }
  int64_t columns() const { return shape.back(); }
  int64_t row_stride() const { return strides.end()[-2]; }
  int64_t column_stride() const { return strides.back(); }

  Extents shape;
  Extents strides;
};

Matrices ReadAsItLies(Binding& binding, int input, MatrixForm form) {
  return {AsMatrices(binding.shape(input), form, input),
          AsMatrices(binding.ReadStrided(input), form, input, 0)};
}

Matrices ReadRowMajor(Binding& binding, int input, MatrixForm form) {
  const Extents strides = binding.ReadInOrder(input, MatrixAxes(binding.rank(input), form));
  return {AsMatrices(binding.shape(input), form, input), AsMatrices(strides, form, input, 1)};
}

// Copies the operand only if its rows are not contiguous.
Matrices ReadContiguousRows(Binding& binding, int input, MatrixForm form) {
  const Matrices matrices = ReadAsItLies(binding, input, form);
  const bool fits = (matrices.columns() == 1 || matrices.column_stride() == 1) &&
                    (matrices.rows() == 1 || matrices.row_stride() >= 0);
  return fits ? matrices : ReadRowMajor(binding, input, form);
}

// Reads a stack as one tall matrix, and returns the distance between its rows.
size_t ReadAsOneMatrix(Binding& binding, int input, MatrixForm form) {
  const Matrices matrices = ReadContiguousRows(binding, input, form);

  Extents widened = matrices.shape;
  for (size_t axis = 0; axis + 1 < widened.size(); ++axis) {
    if (widened[axis] > 1) widened.back() = matrices.strides[axis];
  }
  if (widened.back() >= 0 &&
      SameLayout(matrices.shape, matrices.strides, RowMajorStrides(widened))) {
    return widened.back();
  }
  return ReadRowMajor(binding, input, form).columns();
}

mlas::RightMatrix DescribeRight(const Matrices& right) {
  mlas::RightMatrix matrix;
  matrix.depth_stride = right.rows() == 1 ? 1 : right.row_stride();
  matrix.column_stride = right.column_stride();
  matrix.depth = right.rows();
  matrix.columns = right.columns();
  return matrix;
}

// Finds the elements of an operand that is broadcast to `target`, by their place in the target.
class Broadcaster {
 public:
  Broadcaster() = default;
  Broadcaster(const Extents& shape, const Extents& strides, const Extents& target)
      : target_(target), strides_(BroadcastStrides(shape, strides, target)) {}

  int64_t operator()(int64_t index) const {
    int64_t offset = 0;
    for (size_t axis = target_.size(); axis-- > 0 && index != 0; index /= target_[axis]) {
      offset += index % target_[axis] * strides_[axis];
    }
    return offset;
  }

  int64_t last_stride() const { return strides_.back(); }

 private:
  Extents target_;
  Extents strides_;
};

// Two stacks of matrices, paired by broadcasting.
struct Stacks {
  Stacks(const Matrices& left, const Matrices& right)
      : size{left.rows(), left.columns(), right.columns()}, left_stride(left.row_stride()) {
    const Extents stack =
        *ToExtents(Broadcast(ToShape(StackOf(left.shape)), ToShape(StackOf(right.shape))));
    count = ElementCount(stack);
    left_offset = Broadcaster(StackOf(left.shape), StackOf(left.strides), stack);
    right_offset = Broadcaster(StackOf(right.shape), StackOf(right.strides), stack);
  }

  int64_t output_offset(int64_t index) const { return index * size.rows * size.columns; }

  ProductSize size;
  int64_t left_stride;
  int64_t count;
  Broadcaster left_offset;
  Broadcaster right_offset;
};

// Integers are scaled through a double only where they must be, since that loses low bits.
template <typename T>
T Scale(T value, float factor) {
  if constexpr (std::is_integral_v<T>) {
    if (factor == 1) return value;
    const double scaled = static_cast<double>(value) * factor;
    return std::abs(scaled) < 0x1p63 ? static_cast<T>(scaled) : std::numeric_limits<T>::min();
  } else {
    return value * factor;
  }
}

// Everything after the sums, as a pass of its own over the output. The math library's epilogue has
// no factor, and takes no addend but a bias.
template <typename T>
class LateEpilogue {
 public:
  LateEpilogue(Binding& binding, const ProductSettings& settings)
      : settings_(settings),
        columns_(binding.output_shape().empty() ? 1 : binding.output_shape().back()),
        rows_(binding.output_size() / columns_),
        has_addend_(binding.has_input(MatrixProduct::kAddend) && settings.beta != 0) {
    if (!has_addend_) return;
    addend_offset_ = {binding.shape(MatrixProduct::kAddend),
                      binding.ReadStrided(MatrixProduct::kAddend), binding.output_shape()};
  }

  void Apply(const Frame& frame) const {
    if (settings_.alpha == 1 && !has_addend_ && !frame.input(MatrixProduct::kResidual) &&
        settings_.activation.kind == mlas::ActivationKind::kNone) {
      return;
    }
    ParallelRanges(frame.workers(), rows_, columns_, [&](int64_t begin, int64_t end, int) {
      for (int64_t row = begin; row < end; ++row) Finish(frame, row * columns_);
    });
  }

 private:
  void Finish(const Frame& frame, int64_t first) const {
    T* values = frame.output<T>() + first;
    const auto add = [&](const T* terms, int64_t stride, float factor) {
      mlas::ForEachElement(columns_, [=](int64_t i) {
        values[i] = static_cast<Wrapping<T>>(values[i]) + Scale(terms[i * stride], factor);
      });
    };

    mlas::ForEachElement(columns_, [values, alpha = settings_.alpha](size_t i) {
      values[i] = Scale(values[i], alpha);
    });
    if (has_addend_) {
      add(frame.input<T>(MatrixProduct::kAddend) + addend_offset_(first),
          addend_offset_.last_stride(), settings_.beta);
    }
    if (const T* residual = frame.input<T>(MatrixProduct::kResidual)) add(residual + first, 1, 1);

    if (settings_.activation.kind == mlas::ActivationKind::kNone) return;
    if constexpr (std::is_same_v<T, float>) {
      mlas::Activate(settings_.activation, values, values, columns_);
    } else if constexpr (std::is_same_v<T, double>) {
      ActivatePlain(settings_.activation, values, columns_);
    }
  }

  ProductSettings settings_;
  int64_t columns_;
  int64_t rows_;
  bool has_addend_;
  Broadcaster addend_offset_;
};

bool IsBias(const Binding& binding, int input) {
  const Extents& output = binding.output_shape();
  return binding.size(input) == output.back() &&
         (output.back() == 1 || binding.shape(input).back() == output.back());
}

}  // namespace

void MatrixProduct::InferShapes(ShapeRule& rule) const {
  rule.RequireRank(kLeft, 1, kMaxRank);
  rule.RequireRank(kRight, 1, kMaxRank);
  for (const int input : {kRight, kAddend, kResidual}) RequireSameType(rule, input, kLeft);

  const Shape left = AsMatrices(rule.shape(kLeft), settings_.left, kLeft);
  const Shape right = AsMatrices(rule.shape(kRight), settings_.right, kRight);
  if (Differ(left.back(), right.end()[-2])) {
    Fail("the inner dimensions differ: ", left.back(), " in ", rule.Describe(kLeft), ", and ",
         right.end()[-2], " in ", rule.Describe(kRight));
  }

  Shape output = Broadcast(StackOf(left), StackOf(right));
  if (rule.rank(kLeft) > 1) output.push_back(left.end()[-2]);
  if (rule.rank(kRight) > 1) output.push_back(right.back());

  if (rule.has_input(kAddend) || rule.has_input(kResidual)) rule.RequireRank(kRight, 2);
  if (rule.has_input(kResidual)) rule.RequireShape(kResidual, output);
  RequireBroadcast(rule, kAddend, output, "the product's");
  rule.SetShape(0, output);
}

void MatrixProduct::Prepare(Preparation& preparation) {
  const Tensor* left = preparation.constant(kLeft);
  if (left != nullptr && left->type() == ElementType::kFloat16) preparation.Widen(kLeft);

  const Tensor* weights = preparation.constant(kRight);
  if (weights == nullptr || ArithmeticType(weights->type()) != ElementType::kFloat32 ||
      weights->rank() == 0 || weights->size() == 0) {
    return;
  }

  const Matrices right = {AsMatrices(weights->shape(), settings_.right, kRight),
                          AsMatrices(RowMajorStrides(weights->shape()), settings_.right, kRight)};
  if (ElementCount(StackOf(right.shape)) != 1) return;

  mlas::RightMatrix matrix = DescribeRight(right);
  arithmetic_ = ChooseArithmetic(preparation, kRight, matrix.depth, matrix.columns);
  if (arithmetic_ == mlas::Arithmetic::kPlain && weights->type() == ElementType::kFloat16) {
    arithmetic_ = mlas::Arithmetic::kStoredHalves;
  }
  const std::string format =
      Message("matrix ", static_cast<int>(arithmetic_), " ", matrix.depth_stride, " ",
              matrix.column_stride, " ", matrix.depth);
  const size_t bytes = mlas::PackedBytes(arithmetic_, matrix.depth, matrix.columns);

  packed_ = preparation.Pack(kRight, format, bytes, [&](void* packed) {
    if (arithmetic_ == mlas::Arithmetic::kStoredHalves) {
      mlas::PackHalves(weights->data(), /*transposed=*/matrix.column_stride != 1, matrix.depth,
                       matrix.columns, static_cast<uint16_t*>(packed));
      return;
    }

    const Tensor floats = AsFloat32(*weights);
    matrix.data = floats.data<float>();
    PackMatrix(arithmetic_, matrix, packed);
  });
  preparation.Release(kRight);
}

Call MatrixProduct::Bind(Binding& binding) const {
  const ElementType type = binding.type(kLeft);
  const int64_t depth = AsMatrices(binding.shape(kLeft), settings_.left, kLeft).back();
  const double operations = 2 * static_cast<double>(binding.output_size()) * depth;

  if (IsFloat(type) && binding.ComputeInFloat() == ElementType::kFloat32) {
    ReportProduct(binding, packed_ ? "packed at load" : "read on each run", operations,
                  arithmetic_);
    const Extents right = AsMatrices(binding.shape(kRight), settings_.right, kRight);
    const auto bind =
        ElementCount(StackOf(right)) == 1 ? &MatrixProduct::BindSingle : &MatrixProduct::BindStack;

    const bool fuses = settings_.alpha == 1 && (!binding.has_input(kAddend) ||
                                                (settings_.beta == 1 && IsBias(binding, kAddend)));
    if (fuses) return (this->*bind)(binding, /*fuses=*/true);
    return [multiply = (this->*bind)(binding, /*fuses=*/false),
            epilogue = LateEpilogue<float>(binding, settings_)](const Frame& frame) {
      multiply(frame);
      epilogue.Apply(frame);
    };
  }

  binding.Report("plain", operations);
  if (IsFloat(type)) return BindPlain<double>(binding);
  if (!IsInteger(type)) FailOnElementType(type);
  if (settings_.activation.kind != mlas::ActivationKind::kNone) {
    Fail("an activation needs floating-point operands, not ", type);
  }

  // A factor is applied to the whole sum, before that wraps around.
  const bool is_narrow = SizeOf(type) <= 4 && settings_.alpha == 1 && settings_.beta == 1;
  return is_narrow ? BindPlain<int32_t>(binding) : BindPlain<int64_t>(binding);
}

// One right operand for all the rows of the left one.
Call MatrixProduct::BindSingle(Binding& binding, bool fuses) const {
  const Extents shape = AsMatrices(binding.shape(kRight), settings_.right, kRight);
  const size_t depth = shape.end()[-2];
  const size_t columns = shape.back();
  mlas::Gemm gemm = {.rows = static_cast<size_t>(binding.output_size()) / columns,
                     .left_stride = ReadAsOneMatrix(binding, kLeft, settings_.left),
                     .right = {packed_.get(), depth, columns, arithmetic_},
                     .output_stride = columns,
                     .epilogue = {.activation = fuses ? settings_.activation : mlas::Activation()}};

  // Scratch holds either a right operand that is packed on each run, or what the product needs.
  mlas::RightMatrix right;
  size_t scratch_floats = 0;
  bool unpacked = false;
  if (!packed_) {
    right = DescribeRight(ReadAsItLies(binding, kRight, settings_.right));
    unpacked = mlas::IsBetterUnpacked(gemm, right);
    scratch_floats = unpacked ? 0 : mlas::PackedFloats(depth, columns);
  } else {
    scratch_floats = binding.worker_count() * mlas::GemmScratchFloats(gemm.rows, gemm.right);
    binding.Ignore(kRight);
  }
  const Scratch scratch = binding.ReserveScratch(uint64_t{scratch_floats} * sizeof(float));

  if (fuses && binding.has_input(kResidual)) {
    gemm.epilogue.residual_stride = ReadAsOneMatrix(binding, kResidual, {});
    binding.AllowInPlace(0, kResidual);
  }

  const Extents& output = binding.output_shape();
  const bool skips_rows =
      output.size() == 3 && ReadRowChoice(binding, kRowChoice, output[0], output[1]);

  return [=, this](const Frame& frame) {
    mlas::Gemm call = gemm;
    if (skips_rows) call.wanted_rows = frame.input<bool>(kRowChoice);
    call.left = frame.input<float>(kLeft);
    call.output = frame.output<float>();
    call.scratch = frame.scratch<float>(scratch);
    if (fuses) {
      call.epilogue.bias = frame.input<float>(kAddend);
      call.epilogue.residual = frame.input<float>(kResidual);
    }

    if (!packed_) {
      mlas::RightMatrix source = right;
      source.data = frame.input<float>(kRight);
      if (unpacked) return mlas::MultiplyUnpacked(call, source, frame.workers());
      call.right = mlas::PackMatrix(source, frame.scratch<float>(scratch), frame.workers());
    }
    mlas::Multiply(call, frame.workers());
  };
}

// A right operand for each matrix. With enough of them, each worker packs and multiplies its own.
Call MatrixProduct::BindStack(Binding& binding, bool fuses) const {
  const Matrices rights = ReadAsItLies(binding, kRight, settings_.right);
  const Stacks stacks(ReadContiguousRows(binding, kLeft, settings_.left), rights);
  const mlas::RightMatrix right = DescribeRight(rights);
  const mlas::Gemm each = {
      .rows = static_cast<size_t>(stacks.size.rows),
      .left_stride = static_cast<size_t>(stacks.left_stride),
      .output_stride = right.columns,
      .epilogue = {.activation = fuses ? settings_.activation : mlas::Activation()}};
  const bool unpacked = mlas::IsBetterUnpacked(each, right);
  const size_t floats = mlas::PackedFloats(right.depth, right.columns);
  const uint64_t bytes = unpacked ? 0 : uint64_t{floats} * sizeof(float);

  const int workers = binding.worker_count();
  const bool shares_stack = stacks.count % workers == 0 || stacks.count >= 4 * workers;
  const size_t work = stacks.count * floats * (stacks.size.rows + mlas::kWorkPerValueMoved);
  const size_t tasks = std::min<size_t>(mlas::TaskCount(work, workers), stacks.count);
  const Scratch packing =
      shares_stack ? binding.ReserveWorkerScratch(bytes) : binding.ReserveScratch(bytes);

  const auto multiply = [=](const Frame& frame, mlas::Range part, int worker, mlas::Workers& team) {
    mlas::RightMatrix source = right;
    mlas::Gemm gemm = each;
    for (size_t index = part.begin; index < part.end; ++index) {
      const float* previous = source.data;
      source.data = frame.input<float>(kRight) + stacks.right_offset(index);
      gemm.left = frame.input<float>(kLeft) + stacks.left_offset(index);
      gemm.output = frame.output<float>() + stacks.output_offset(index);
      if (unpacked) {
        mlas::MultiplyUnpacked(gemm, source, team);
        continue;
      }

      if (index == part.begin || source.data != previous) {
        gemm.right = mlas::PackMatrix(source, frame.scratch<float>(packing, worker), team);
      }
      mlas::Multiply(gemm, team);
    }
  };

  return [=, count = static_cast<size_t>(stacks.count)](const Frame& frame) {
    if (!shares_stack) return multiply(frame, {0, count}, 0, frame.workers());

    frame.workers().Run(tasks, [&](size_t task, int worker) {
      mlas::Workers this_thread;
      multiply(frame, mlas::EvenPart(count, tasks, task), worker, this_thread);
    });
  };
}

template <typename T>
Call MatrixProduct::BindPlain(Binding& binding) const {
  for (const int input : {kLeft, kRight, kAddend, kResidual}) binding.ReadAs(input, kTypeOf<T>);
  binding.WriteAs(0, kTypeOf<T>);

  const Stacks stacks(ReadRowMajor(binding, kLeft, settings_.left),
                      ReadRowMajor(binding, kRight, settings_.right));
  const LateEpilogue<T> epilogue(binding, settings_);

  return [=, count = binding.output_size()](const Frame& frame) {
    const ProductSize& size = stacks.size;
    T* output = frame.output<T>();
    std::fill_n(output, count, 0);
    for (int64_t index = 0; index < stacks.count; ++index) {
      AddProduct<T>(size, {frame.input<T>(kLeft) + stacks.left_offset(index), size.depth},
                    {frame.input<T>(kRight) + stacks.right_offset(index), size.columns},
                    {output + stacks.output_offset(index), size.columns});
    }
    epilogue.Apply(frame);
  };
}

}  // namespace ortolan::cpu
