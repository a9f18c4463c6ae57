// Sparse tensors. They exist only at the boundary: a run gets the dense tensor that one stands for.
#pragma once

#include "base/tensor.h"
#include "ortolan/c_api.h"

namespace ortolan::capi {

struct SparseTensor {
  Tensor ToDense() const;  // In the engine's form. Fails on an index that is out of range.

  ElementType type = ElementType::kUndefined;
  Extents dense_shape;
  OrtSparseFormat format = ORT_SPARSE_UNDEFINED;
  Tensor values;
  Tensor indices[4];  // By OrtSparseIndicesFormat; those of other formats are no tensors.
};

}  // namespace ortolan::capi
