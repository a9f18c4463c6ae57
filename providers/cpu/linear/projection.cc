#include "cpu/linear/projection.h"

#include <algorithm>

#include "cpu/linear/plain_product.h"
#include "mlas/gemm/blocking.h"
#include "mlas/gemm/gemm.h"

namespace ortolan::cpu {
namespace {

// Where the used part of each matrix lies in the input.
struct WeightStack {
  WeightStack(const Projection::Form& form, const Extents& shape)
      : count(ElementCount(shape, 0, shape.size() - 2)),
        depth(shape.end()[form.is_transposed ? -1 : -2]),
        all_columns(shape.end()[form.is_transposed ? -2 : -1]),
        first_column(all_columns / form.parts * form.first),
        columns(all_columns / form.parts * (form.end - form.first)),
        is_transposed(form.is_transposed),
        packed_floats(mlas::PackedFloats(depth, columns)) {}

  uint64_t packed_bytes() const { return count * packed_floats * sizeof(float); }

  void Pack(const float* weights, float* packed, mlas::Workers& workers) const {
    mlas::RightMatrix matrix;
    matrix.depth_stride = is_transposed ? 1 : all_columns;
    matrix.column_stride = is_transposed ? depth : 1;
    matrix.depth = depth;
    matrix.columns = columns;
    for (int64_t index = 0; index < count; ++index) {
      matrix.data = weights + index * depth * all_columns + first_column * matrix.column_stride;
      mlas::PackMatrix(matrix, packed + index * packed_floats, workers);
    }
  }

  int64_t count;
  int64_t depth;
  int64_t all_columns;
  int64_t first_column;
  int64_t columns;
  bool is_transposed;
  size_t packed_floats;
};

// With more rows than this, arithmetic hides the time that the weights take to arrive.
constexpr int64_t kMostRowsInChunks = 32;

// Whole panels, and whole passes of the one-row kernel, on every instruction set.
constexpr size_t kChunkColumns = 128;

void MultiplyChunk(const mlas::Gemm& gemm, size_t column, size_t next_column) {
  const mlas::GemmKernels& kernels = *mlas::ActiveKernels().gemm;
  const mlas::Range columns = {column, std::min(column + kChunkColumns, gemm.right.columns)};
  mlas::PanelProduct product = {.rows = gemm.rows,
                                .depth = gemm.right.depth,
                                .left = gemm.left,
                                .left_stride = gemm.left_stride,
                                .output = gemm.output,
                                .output_stride = gemm.output_stride,
                                .epilogue = gemm.epilogue};
  if (gemm.rows > 1) return mlas::MultiplyBlock(kernels, product, gemm.right, columns, next_column);

  product.columns = columns.size();
  product.panel = gemm.right.data + column * gemm.right.depth;
  product.output += column;
  product.epilogue = mlas::EpilogueAt(gemm.epilogue, 0, column);
  kernels.multiply_row(product);
}

// Each worker keeps the same columns from call to call, and so keeps them in its cache.
void MultiplyInChunks(const mlas::Gemm& gemm, bool backwards, mlas::Workers& workers) {
  const mlas::PackedMatrix& right = gemm.right;
  const size_t chunks = mlas::DivideUp(right.columns, kChunkColumns);
  const size_t work = right.depth * right.columns * std::max(gemm.rows, mlas::kWorkPerValueMoved);
  const size_t tasks = std::min<size_t>(mlas::TaskCount(work, workers.count()), workers.count());

  workers.Run(tasks, [&](size_t task, int) {
    const mlas::Range own = mlas::EvenPart(chunks, tasks, task);
    const auto column = [&](size_t turn) {
      return (backwards ? own.end - 1 - turn : own.begin + turn) * kChunkColumns;
    };
    for (size_t turn = 0; turn < own.size(); ++turn) {
      MultiplyChunk(gemm, column(turn), column(std::min(turn + 1, own.size() - 1)));
    }
  });
}

class FloatProjection final : public BoundProjection {
 public:
  FloatProjection(Binding& binding, const Projection::Form& form, const void* packed)
      : input_(form.input),
        stack_(form, binding.shape(form.input)),
        packed_(static_cast<const float*>(packed)) {
    if (packed_ != nullptr) {
      binding.Ignore(input_);
    } else {
      packing_ = binding.ReserveScratch(stack_.packed_bytes());
    }
  }

  void Start(const Frame& frame) const override {
    if (packed_ != nullptr) return;
    stack_.Pack(frame.input<float>(input_), frame.scratch<float>(packing_), frame.workers());
  }

  void Multiply(const Frame& frame, const ProjectionCall& call,
                mlas::Workers& workers) const override {
    const float* packed = packed_ != nullptr ? packed_ : frame.scratch<float>(packing_);
    mlas::Gemm gemm;
    gemm.rows = call.rows;
    gemm.left = static_cast<const float*>(call.left);
    gemm.left_stride = call.left_stride;
    gemm.right.data = packed + call.matrix * stack_.packed_floats;
    gemm.right.depth = stack_.depth;
    gemm.right.columns = stack_.columns;
    gemm.output = static_cast<float*>(call.output);
    gemm.output_stride = call.output_stride;
    gemm.epilogue.bias = static_cast<const float*>(call.bias);

    if (call.rows == 0 || call.rows > kMostRowsInChunks) return mlas::Multiply(gemm, workers);
    MultiplyInChunks(gemm, call.backwards, workers);
  }

 private:
  int input_;
  WeightStack stack_;
  const float* packed_;
  Scratch packing_;
};

class DoubleProjection final : public BoundProjection {
 public:
  DoubleProjection(Binding& binding, const Projection::Form& form)
      : input_(form.input), stack_(form, binding.shape(form.input)) {
    AxisOrder order = RowMajorOrder(binding.rank(input_));
    if (form.is_transposed) std::swap(order.end()[-1], order.end()[-2]);
    binding.ReadInOrder(input_, order);
  }

  void Multiply(const Frame& frame, const ProjectionCall& call, mlas::Workers&) const override {
    const auto* bias = static_cast<const double*>(call.bias);
    auto* output = static_cast<double*>(call.output);
    for (int64_t row = 0; row < call.rows; ++row) {
      for (int64_t column = 0; column < stack_.columns; ++column) {
        output[row * call.output_stride + column] = bias != nullptr ? bias[column] : 0;
      }
    }

    const double* right = frame.input<double>(input_) +
                          call.matrix * stack_.depth * stack_.all_columns + stack_.first_column;
    AddProduct<double>({call.rows, stack_.depth, stack_.columns},
                       {static_cast<const double*>(call.left), call.left_stride},
                       {right, stack_.all_columns}, {output, call.output_stride});
  }

 private:
  int input_;
  WeightStack stack_;
};

}  // namespace

bool Projection::Prepare(Preparation& preparation) {
  const Tensor* weights = preparation.constant(form_.input);
  if (weights == nullptr || weights->rank() < 2 || weights->size() == 0 ||
      preparation.type(0) == ElementType::kFloat64) {
    return false;
  }

  const WeightStack stack(form_, weights->shape());
  const std::string format =
      Message("stack ", int{stack.is_transposed}, " ", stack.first_column, " ", stack.columns);
  packed_ = preparation.Pack(form_.input, format, stack.packed_bytes(), [&](void* packed) {
    mlas::Workers this_thread;
    const Tensor floats = weights->ConvertedTo(ElementType::kFloat32).Aligned();
    stack.Pack(floats.data<float>(), static_cast<float*>(packed), this_thread);
  });
  return true;
}

std::shared_ptr<const BoundProjection> Projection::Bind(Binding& binding) const {
  if (binding.type(0) == ElementType::kFloat64) {
    return std::make_shared<DoubleProjection>(binding, form_);
  }
  return std::make_shared<FloatProjection>(binding, form_, packed_.get());
}

}  // namespace ortolan::cpu
