#include "cpu/linear/matrix_product.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "cpu/common/checks.h"
#include "cpu/common/native_float16.h"
#include "cpu/common/weights.h"
#include "cpu/linear/plain_product.h"
#include "mlas/gemm/blocking.h"
#include "mlas/gemm/gemm.h"
#include "mlas/gemm/gemv.h"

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

mlas::RightMatrix DescribeRight(const Matrices& right, float alpha) {
  mlas::RightMatrix matrix = {.scale = alpha};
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

Broadcaster ReadAddend(Binding& binding) {
  constexpr int kAddend = MatrixProduct::kAddend;
  return {binding.shape(kAddend), binding.ReadStrided(kAddend), binding.output_shape()};
}

// Writes an addend that is not simply a bias to the output, and makes the product add to that.
void SpreadAddend(const float* addend, const Broadcaster& offset, float beta, mlas::Gemm& gemm) {
  mlas::Epilogue& epilogue = gemm.epilogue;
  const auto columns = static_cast<int64_t>(gemm.right.columns);

  for (size_t row = 0; row < gemm.rows; ++row) {
    const float* source = addend + offset(row * columns);
    float* target = gemm.output + row * columns;
    for (int64_t column = 0; column < columns; ++column) {
      const float residual =
          epilogue.residual ? epilogue.residual[row * epilogue.residual_stride + column] : 0;
      target[column] = beta * source[column * offset.last_stride()] + residual;
    }
  }
  epilogue.residual = gemm.output;
  epilogue.residual_stride = columns;
}

// Integers are scaled through a double only where they must be, since that loses low bits.
template <typename T>
T Scale(T value, float factor) {
  if (factor == 1) return value;

  const double scaled = static_cast<double>(value) * factor;
  if constexpr (std::is_integral_v<T>) {
    return std::abs(scaled) < 0x1p63 ? static_cast<T>(scaled) : std::numeric_limits<T>::min();
  }
  return static_cast<T>(scaled);
}

double Sum(double a, double b) { return a + b; }
int64_t Sum(int64_t a, int64_t b) { return static_cast<int64_t>(static_cast<uint64_t>(a) + b); }

}  // namespace

void MatrixProduct::InferShapes(ShapeRule& rule) const {
  rule.RequireRank(kLeft, 1, kMaxRank);
  rule.RequireRank(kRight, 1, kMaxRank);
  RequireOneType(rule);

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
  const Tensor* weights = preparation.constant(kRight);
  if (weights == nullptr || ArithmeticType(weights->type()) != ElementType::kFloat32 ||
      weights->rank() == 0 || weights->size() == 0) {
    return;
  }

  const Matrices right = {AsMatrices(weights->shape(), settings_.right, kRight),
                          AsMatrices(RowMajorStrides(weights->shape()), settings_.right, kRight)};
  if (ElementCount(StackOf(right.shape)) != 1) return;

  mlas::RightMatrix matrix = DescribeRight(right, settings_.alpha);
  keeps_halves_ = weights->type() == ElementType::kFloat16 && settings_.alpha == 1;
  is_native_ = keeps_halves_ && MultipliesNatively(preparation, kRight);
  const std::string format =
      Message(is_native_ ? "native matrix " : "matrix ", matrix.depth_stride, " ",
              matrix.column_stride, " ", matrix.depth, " ", std::bit_cast<uint32_t>(matrix.scale));
  const size_t count =
      (is_native_ ? mlas::PackedNativeHalves : mlas::PackedFloats)(matrix.depth, matrix.columns);
  const size_t bytes = count * (keeps_halves_ ? sizeof(uint16_t) : sizeof(float));

  packed_ = preparation.Pack(kRight, format, bytes, [&](void* packed) {
    if (keeps_halves_) {
      mlas::PackHalves(weights->data(), /*transposed=*/matrix.column_stride != 1, matrix.depth,
                       matrix.columns, static_cast<uint16_t*>(packed), is_native_);
      return;
    }

    const Tensor floats = AsFloat32(*weights);
    matrix.data = floats.data<float>();
    mlas::Workers this_thread;
    mlas::PackMatrix(matrix, static_cast<float*>(packed), this_thread);
  });
  preparation.Release(kRight);
}

Call MatrixProduct::Bind(Binding& binding) const {
  const ElementType type = binding.type(kLeft);
  const int64_t depth = AsMatrices(binding.shape(kLeft), settings_.left, kLeft).back();
  const double operations = 2 * static_cast<double>(binding.output_size()) * depth;

  if (IsFloat(type) && binding.ComputeInFloat() == ElementType::kFloat32) {
    const char* method = packed_ ? "packed at load" : "read on each run";
    binding.Report(is_native_ ? "native float16" : method, operations);
    const Extents right = AsMatrices(binding.shape(kRight), settings_.right, kRight);
    return ElementCount(StackOf(right)) == 1 ? BindSingle(binding) : BindStack(binding);
  }

  binding.Report("plain", operations);
  if (IsFloat(type)) return BindPlain<double>(binding);
  if (!IsInteger(type)) FailOnElementType(type);
  if (settings_.activation.kind != mlas::ActivationKind::kNone) {
    Fail("an activation needs floating-point operands, not ", type);
  }
  return BindPlain<int64_t>(binding);
}

// One right operand for all the rows of the left one.
Call MatrixProduct::BindSingle(Binding& binding) const {
  const Extents shape = AsMatrices(binding.shape(kRight), settings_.right, kRight);
  const size_t depth = shape.end()[-2];
  const size_t columns = shape.back();
  mlas::Gemm gemm = {.rows = static_cast<size_t>(binding.output_size()) / columns,
                     .left_stride = ReadAsOneMatrix(binding, kLeft, settings_.left),
                     .right = {.depth = depth, .columns = columns},
                     .output_stride = columns,
                     .epilogue = {.activation = settings_.activation}};

  // Scratch holds either a right operand that is packed on each run, or widened float16 weights.
  mlas::RightMatrix right;
  size_t scratch_floats = 0;
  bool unpacked = false;
  if (!packed_) {
    right = DescribeRight(ReadAsItLies(binding, kRight, settings_.right), settings_.alpha);
    unpacked = mlas::IsBetterUnpacked(gemm, right);
    scratch_floats = unpacked ? 0 : mlas::PackedFloats(depth, columns);
  } else if (keeps_halves_) {
    gemm.right.halves = static_cast<const uint16_t*>(packed_.get());
    gemm.right.is_native = is_native_;
    scratch_floats = is_native_ ? 0 : mlas::WideningFloats(binding.worker_count());
  } else {
    gemm.right.data = static_cast<const float*>(packed_.get());
  }
  if (packed_) binding.Ignore(kRight);
  const Scratch scratch = binding.ReserveScratch(uint64_t{scratch_floats} * sizeof(float));

  if (binding.has_input(kResidual)) {
    gemm.epilogue.residual_stride = ReadAsOneMatrix(binding, kResidual, {});
    binding.AllowInPlace(0, kResidual);
  }

  const bool has_addend = binding.has_input(kAddend) && settings_.beta != 0;
  const bool has_bias = has_addend && settings_.beta == 1 && binding.size(kAddend) == columns &&
                        (columns == 1 || binding.shape(kAddend).back() == columns);
  const bool spreads = has_addend && !has_bias;
  const Broadcaster addend_offset = spreads ? ReadAddend(binding) : Broadcaster();

  return [=, this](const Frame& frame) {
    mlas::Gemm call = gemm;
    call.left = frame.input<float>(kLeft);
    call.output = frame.output<float>();
    call.epilogue.residual = frame.input<float>(kResidual);
    call.widening = frame.scratch<float>(scratch);
    if (has_bias) call.epilogue.bias = frame.input<float>(kAddend);

    if (spreads) SpreadAddend(frame.input<float>(kAddend), addend_offset, settings_.beta, call);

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
Call MatrixProduct::BindStack(Binding& binding) const {
  const Matrices rights = ReadAsItLies(binding, kRight, settings_.right);
  const Stacks stacks(ReadContiguousRows(binding, kLeft, settings_.left), rights);
  const mlas::RightMatrix right = DescribeRight(rights, settings_.alpha);
  const mlas::Gemm each = {.rows = static_cast<size_t>(stacks.size.rows),
                           .left_stride = static_cast<size_t>(stacks.left_stride),
                           .output_stride = right.columns,
                           .epilogue = {.activation = settings_.activation}};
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
  const bool has_addend = binding.has_input(kAddend) && settings_.beta != 0;
  const Broadcaster addend_offset = has_addend ? ReadAddend(binding) : Broadcaster();

  return [=, this, count = binding.output_size()](const Frame& frame) {
    const ProductSize& size = stacks.size;
    T* output = frame.output<T>();
    std::fill_n(output, count, 0);
    for (int64_t index = 0; index < stacks.count; ++index) {
      AddProduct(size, {frame.input<T>(kLeft) + stacks.left_offset(index), size.depth},
                 {frame.input<T>(kRight) + stacks.right_offset(index), size.columns},
                 {output + stacks.output_offset(index), size.columns});
    }

    const T* addend = frame.input<T>(kAddend);
    const T* residual = frame.input<T>(kResidual);
    for (int64_t index = 0; index < count; ++index) {
      T value = Scale(output[index], settings_.alpha);
      if (has_addend) value = Sum(value, Scale(addend[addend_offset(index)], settings_.beta));
      output[index] = residual ? Sum(value, residual[index]) : value;
    }
    if constexpr (std::is_floating_point_v<T>) ActivatePlain(settings_.activation, output, count);
  };
}

}  // namespace ortolan::cpu
