#include "cpu/linear/projection.h"

#include <algorithm>

#include "cpu/common/arithmetic.h"
#include "cpu/common/weights.h"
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
        is_transposed(form.is_transposed) {}

  size_t MatrixBytes(mlas::Arithmetic arithmetic) const {
    return mlas::PackedBytes(arithmetic, depth, columns);
  }

  mlas::RightMatrix Matrix(const float* weights, int64_t index) const {
    mlas::RightMatrix matrix;
    matrix.depth_stride = is_transposed ? 1 : all_columns;
    matrix.column_stride = is_transposed ? depth : 1;
    matrix.depth = depth;
    matrix.columns = columns;
    matrix.data = weights + index * depth * all_columns + first_column * matrix.column_stride;
    return matrix;
  }

  int64_t count;
  int64_t depth;
  int64_t all_columns;
  int64_t first_column;
  int64_t columns;
  bool is_transposed;
};

// With more rows than this, arithmetic hides the time that the weights take to arrive.
constexpr int64_t kMostRowsInChunks = 32;

// Whole panels, and whole passes of the one-row kernel, on every instruction set.
constexpr size_t kChunkColumns = 128;

// Each worker keeps the same columns from call to call, and so keeps them in its cache.
void MultiplyInChunks(const mlas::Gemm& gemm, bool backwards, mlas::Workers& workers) {
  const mlas::PackedMatrix& right = gemm.right;
  // Narrow weights take less room, and the rows are converted anew for each chunk.
  const size_t chunk = kChunkColumns * (right.arithmetic >= mlas::Arithmetic::kWords ? 2 : 1);
  const size_t chunks = mlas::DivideUp(right.columns, chunk);
  const size_t work = right.depth * right.columns * std::max(gemm.rows, mlas::kWorkPerValueMoved);
  const size_t tasks = std::min<size_t>(mlas::TaskCount(work, workers.count()), workers.count());

  workers.Run(tasks, [&](size_t task, int worker) {
    const mlas::Range own = mlas::EvenPart(chunks, tasks, task);
    const auto column = [&](size_t turn) {
      return (backwards ? own.end - 1 - turn : own.begin + turn) * chunk;
    };
    for (size_t turn = 0; turn < own.size(); ++turn) {
      mlas::MultiplyColumns(gemm, {column(turn), std::min(column(turn) + chunk, right.columns)},
                            column(std::min(turn + 1, own.size() - 1)), worker);
    }
  });
}

class FloatProjection final : public BoundProjection {
 public:
  FloatProjection(Binding& binding, const Projection::Form& form, const void* packed,
                  mlas::Arithmetic arithmetic)
      : input_(form.input),
        stack_(form, binding.shape(form.input)),
        first_{packed, static_cast<size_t>(stack_.depth), static_cast<size_t>(stack_.columns),
               arithmetic},
        matrix_bytes_(stack_.MatrixBytes(arithmetic)),
        scratch_bytes_(packed == nullptr
                           ? matrix_bytes_
                           : binding.worker_count() * sizeof(float) *
                                 mlas::GemmScratchFloats(mlas::BlockGrid::kMostRows, first_)),
        scratch_(binding.ReserveScratch(uint64_t{scratch_bytes_} * stack_.count)) {
    if (packed != nullptr) binding.Ignore(input_);
  }

  mlas::Arithmetic arithmetic() const override { return first_.arithmetic; }

  void Start(const Frame& frame) const override {
    for (int64_t index = 0; first_.data == nullptr && index < stack_.count; ++index) {
      mlas::PackMatrix(stack_.Matrix(frame.input<float>(input_), index), ScratchOf(frame, index),
                       frame.workers());
    }
  }

  void Multiply(const Frame& frame, const ProjectionCall& call,
                mlas::Workers& workers) const override {
    mlas::Gemm gemm;
    gemm.rows = call.rows;
    gemm.left = static_cast<const float*>(call.left);
    gemm.left_stride = call.left_stride;
    gemm.scratch = ScratchOf(frame, call.matrix);
    gemm.right = first_;
    gemm.right.data = gemm.scratch;
    if (first_.data != nullptr) {
      gemm.right.data = static_cast<const std::byte*>(first_.data) + call.matrix * matrix_bytes_;
    }
    gemm.output = static_cast<float*>(call.output);
    gemm.output_stride = call.output_stride;
    gemm.epilogue.bias = static_cast<const float*>(call.bias);

    if (call.rows == 0 || call.rows > kMostRowsInChunks) return mlas::Multiply(gemm, workers);
    MultiplyInChunks(gemm, call.backwards, workers);
  }

 private:
  // It holds a matrix that is packed on each run, or else what the product needs.
  float* ScratchOf(const Frame& frame, int64_t matrix) const {
    return frame.scratch<float>(scratch_) + matrix * scratch_bytes_ / sizeof(float);
  }

  int input_;
  WeightStack stack_;
  mlas::PackedMatrix first_;
  size_t matrix_bytes_;
  size_t scratch_bytes_;
  Scratch scratch_;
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
  arithmetic_ = ChooseArithmetic(preparation, form_.input, stack.depth, stack.columns);
  const size_t bytes = stack.MatrixBytes(arithmetic_);
  const std::string format =
      Message("stack ", static_cast<int>(arithmetic_), " ", int{stack.is_transposed}, " ",
              stack.first_column, " ", stack.columns);
  packed_ = preparation.Pack(form_.input, format, stack.count * bytes, [&](void* packed) {
    const Tensor floats = AsFloat32(*weights);
    for (int64_t index = 0; index < stack.count; ++index) {
      PackMatrix(arithmetic_, stack.Matrix(floats.data<float>(), index),
                 static_cast<std::byte*>(packed) + index * bytes);
    }
  });
  return true;
}

std::shared_ptr<const BoundProjection> Projection::Bind(Binding& binding) const {
  if (binding.type(0) == ElementType::kFloat64) {
    return std::make_shared<DoubleProjection>(binding, form_);
  }
  return std::make_shared<FloatProjection>(binding, form_, packed_.get(), arithmetic_);
}

}  // namespace ortolan::cpu
