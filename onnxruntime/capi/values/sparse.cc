#include "capi/values/sparse.h"

#include <algorithm>

#include "capi/boundary.h"
#include "capi/values/type_info.h"
#include "capi/values/value.h"

namespace ortolan::capi {
namespace {

Tensor View(ElementType type, const void* data, const int64_t* sizes, size_t rank) {
  Tensor view(type, ReadShape(sizes, rank, type), data);
  if (!data && view.size() > 0) Fail("the buffer for a tensor ", view, " is null");
  return view;
}

Tensor IndexList(const int64_t* indices, size_t count) {
  const auto size = static_cast<int64_t>(count);
  return View(ElementType::kInt64, indices, &size, 1);
}

const SparseTensor& SparseOf(const OrtValue& value) {
  if (!value.sparse) Fail(ErrorCode::kFail, "expected a sparse tensor, and found ", value.content);
  return *value.sparse;
}

SparseTensor WithoutIndices(const OrtValue& value) {
  if (SparseOf(value).format != ORT_SPARSE_UNDEFINED) {
    Fail(ErrorCode::kFail, "the sparse tensor already has its indices");
  }
  return *value.sparse;
}

// Each of the next three borrows indices, and checks them against the values.

// An index is a position in the flattened tensor, or a row and a column.
void SetCoo(SparseTensor& sparse, const int64_t* data, size_t count) {
  const int64_t values = sparse.values.size();
  const Tensor indices = IndexList(data, count);
  if (count != values && count != 2 * values) {
    Fail(ErrorCode::kFail, values, " values need one or two indices each, and have ", count);
  }
  sparse.indices[ORT_SPARSE_COO_INDICES] =
      count == values ? indices : indices.Reshaped({values, 2});
  sparse.format = ORT_SPARSE_COO;
}

// The inner indices are columns. The outer ones say where each row starts among them.
void SetCsr(SparseTensor& sparse, const int64_t* inner, size_t inner_count, const int64_t* outer,
            size_t outer_count) {
  const bool is_empty = inner_count == 0 && outer_count == 0;
  if (sparse.dense_shape.size() != 2 || inner_count != sparse.values.size() ||
      (!is_empty && outer_count != sparse.dense_shape[0] + 1)) {
    Fail(ErrorCode::kFail, inner_count, " inner and ", outer_count, " outer indices do not fit ",
         sparse.values.size(), " values of a matrix ", sparse.dense_shape);
  }
  sparse.indices[ORT_SPARSE_CSR_INNER_INDICES] = IndexList(inner, inner_count);
  sparse.indices[ORT_SPARSE_CSR_OUTER_INDICES] = IndexList(outer, outer_count);
  sparse.format = ORT_SPARSE_CSRC;
}

// Values are [rows, columns, blocks...], and indices [2, blocks].
void SetBlocks(SparseTensor& sparse, const int64_t* shape, size_t rank, const int32_t* data) {
  const Tensor indices = View(ElementType::kInt32, data, shape, rank);
  const Extents& values = sparse.values.shape();
  const bool is_empty = sparse.values.size() == 0 && indices.size() == 0;
  if (!is_empty && (values.size() < 3 ||
                    indices.shape() != Extents{2, ElementCount(values, 2, values.size())})) {
    Fail(ErrorCode::kFail, "block indices ", indices, " do not fit values ", sparse.values);
  }
  sparse.indices[ORT_SPARSE_BLOCK_SPARSE_INDICES] = indices;
  sparse.format = ORT_SPARSE_BLOCK_SPARSE;
}

void CreateSparseTensorAsOrtValue(OrtAllocator&, const int64_t* shape, size_t rank,
                                  ONNXTensorElementDataType abi_type, OrtValue*& out) {
  const ElementType type = FromAbi(abi_type);
  const SparseTensor sparse = {
      .type = type, .dense_shape = ReadShape(shape, rank, type), .values = Tensor(type, {0})};
  out = new OrtValue{.sparse = std::make_shared<SparseTensor>(sparse)};
}

void CreateSparseTensorWithValuesAsOrtValue(const OrtMemoryInfo& info, void* data,
                                            const int64_t* dense_shape, size_t dense_rank,
                                            const int64_t* shape, size_t rank,
                                            ONNXTensorElementDataType abi_type, OrtValue*& out) {
  const ElementType type = FromAbi(abi_type);
  if (type == ElementType::kString) Fail("a sparse tensor of strings cannot wrap a buffer");

  const SparseTensor sparse = {.type = type,
                               .dense_shape = ReadShape(dense_shape, dense_rank, type),
                               .values = View(type, data, shape, rank)};
  out = new OrtValue{.memory = &LastingCpuMemory(info),
                     .sparse = std::make_shared<SparseTensor>(sparse)};
}

template <auto kSetIndices, typename... Indices>
void Use(OrtValue& value, Indices... indices) {
  SparseTensor sparse = WithoutIndices(value);
  kSetIndices(sparse, indices...);
  *value.sparse = std::move(sparse);
}

// Strings arrive as an array of pointers.
Tensor CopyOfValues(const Tensor& view) {
  if (view.type() != ElementType::kString) return CopyValue(view).tensor();

  OrtValue copy = {NewTensor(view.type(), view.shape())};
  const char* const* text = view.data<const char*>();
  for (std::string& element : MutableStrings(copy)) element = Required(*text++, "a string");
  return copy.content.tensor();
}

template <auto kSetIndices, typename... Indices>
void Fill(OrtValue& value, const OrtMemoryInfo& info, const int64_t* shape, size_t rank,
          const void* values, Indices... indices) {
  LastingCpuMemory(info);
  SparseTensor sparse = WithoutIndices(value);
  sparse.values = CopyOfValues(View(sparse.type, values, shape, rank));
  kSetIndices(sparse, indices...);
  for (Tensor& list : sparse.indices) {
    if (list) list = list.Clone();
  }
  *value.sparse = std::move(sparse);
}

void IsSparseTensor(const OrtValue& value, int& out) { out = value.sparse != nullptr; }

void GetSparseTensorFormat(const OrtValue& value, OrtSparseFormat& out) {
  out = SparseOf(value).format;
}

void GetSparseTensorValuesTypeAndShape(const OrtValue& value, OrtTensorTypeAndShapeInfo*& out) {
  out = new OrtTensorTypeAndShapeInfo(Describe(SparseOf(value).values));
}

void GetSparseTensorValues(const OrtValue& value, const void*& out) {
  if (SparseOf(value).type == ElementType::kString) {
    Fail("the values of a sparse tensor of strings are read with GetStringTensorContent");
  }
  out = value.sparse->values.data();
}

const Tensor& IndicesOf(const OrtValue& value, OrtSparseIndicesFormat which) {
  const SparseTensor& sparse = SparseOf(value);
  if (static_cast<size_t>(which) >= std::size(sparse.indices) || !sparse.indices[which]) {
    Fail(ErrorCode::kFail, "the sparse tensor has no indices of kind ", static_cast<int>(which));
  }
  return sparse.indices[which];
}

void GetSparseTensorIndicesTypeShape(const OrtValue& value, OrtSparseIndicesFormat which,
                                     OrtTensorTypeAndShapeInfo*& out) {
  out = new OrtTensorTypeAndShapeInfo(Describe(IndicesOf(value, which)));
}

void GetSparseTensorIndices(const OrtValue& value, OrtSparseIndicesFormat which, size_t& count,
                            const void*& out) {
  const Tensor& indices = IndicesOf(value, which);
  count = indices.size();
  out = indices.data();
}

int64_t PositionInMatrix(const Extents& shape, int64_t row, int64_t column) {
  if (shape.size() != 2 || row < 0 || row >= shape[0] || column < 0 || column >= shape[1]) {
    Fail("a sparse tensor ", shape, " has no element ", Extents{row, column});
  }
  return row * shape[1] + column;
}

// Where each value lies in the flattened dense tensor.
std::vector<int64_t> Positions(const SparseTensor& sparse) {
  std::vector<int64_t> positions;
  if (const Tensor& coo = sparse.indices[ORT_SPARSE_COO_INDICES]) {
    const std::span<const int64_t> indices = coo.elements<int64_t>();
    if (coo.rank() == 1) return {indices.begin(), indices.end()};
    for (size_t index = 0; index < indices.size(); index += 2) {
      positions.push_back(PositionInMatrix(sparse.dense_shape, indices[index], indices[index + 1]));
    }
    return positions;
  }
  if (sparse.format != ORT_SPARSE_CSRC) {
    Fail(ErrorCode::kNotImplemented, "a model takes sparse tensors only in COO and CSR form");
  }

  const auto starts = sparse.indices[ORT_SPARSE_CSR_OUTER_INDICES].elements<int64_t>();
  if (!std::ranges::is_sorted(starts)) Fail("the outer indices of a sparse tensor fall");
  for (const int64_t column : sparse.indices[ORT_SPARSE_CSR_INNER_INDICES].elements<int64_t>()) {
    const int64_t row =
        std::ranges::upper_bound(starts, std::ssize(positions)) - starts.begin() - 1;
    positions.push_back(PositionInMatrix(sparse.dense_shape, row, column));
  }
  return positions;
}

}  // namespace

Tensor SparseTensor::ToDense() const {
  const Tensor source = ToEngine({values}).tensor();
  const size_t width = SizeOf(type);
  const Tensor dense(type, dense_shape);
  std::memset(dense.mutable_data(), 0, dense.bytes());

  const std::byte* element = source.data<std::byte>();
  for (const int64_t position : Positions(*this)) {
    if (position < 0 || position >= dense.size()) {
      Fail("a sparse tensor ", dense, " has no element ", position);
    }
    std::memcpy(dense.mutable_data<std::byte>() + position * width, element, width);
    element += width;
  }
  return dense;
}

void ServeSparse(OrtApi& api) {
  using List = const int64_t*;

  ORTOLAN_SERVE(CreateSparseTensorAsOrtValue);
  ORTOLAN_SERVE_WITH(FillSparseTensorCoo, Fill<SetCoo, List, size_t>);
  ORTOLAN_SERVE_WITH(FillSparseTensorCsr, Fill<SetCsr, List, size_t, List, size_t>);
  ORTOLAN_SERVE_WITH(FillSparseTensorBlockSparse, Fill<SetBlocks, List, size_t, const int32_t*>);

  ORTOLAN_SERVE(CreateSparseTensorWithValuesAsOrtValue);
  ORTOLAN_SERVE_WITH(UseCooIndices, Use<SetCoo, List, size_t>);
  ORTOLAN_SERVE_WITH(UseCsrIndices, Use<SetCsr, List, size_t, List, size_t>);
  ORTOLAN_SERVE_WITH(UseBlockSparseIndices, Use<SetBlocks, List, size_t, const int32_t*>);

  ORTOLAN_SERVE(IsSparseTensor);
  ORTOLAN_SERVE(GetSparseTensorFormat);
  ORTOLAN_SERVE(GetSparseTensorValuesTypeAndShape);
  ORTOLAN_SERVE(GetSparseTensorValues);
  ORTOLAN_SERVE(GetSparseTensorIndicesTypeShape);
  ORTOLAN_SERVE(GetSparseTensorIndices);
}

}  // namespace ortolan::capi
