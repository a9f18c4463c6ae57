// Tensors from their messages, wherever the elements are stored.
#pragma once

#include "base/tensor.h"
#include "import/external_data.h"

namespace onnx {
class SparseTensorProto;
}

namespace ortolan {

class TensorReader {
 public:
  explicit TensorReader(ModelSource source) : source_(std::move(source)) {}
  TensorReader(const TensorReader&) = delete;
  TensorReader& operator=(const TensorReader&) = delete;

  // A large tensor borrows its file's memory.
  Tensor Read(const onnx::TensorProto& proto);
  Tensor Read(const onnx::SparseTensorProto& proto);

 private:
  Payload FindPayload(const onnx::TensorProto& proto) const;

  ModelSource source_;
  ExternalData external_data_{source_};
  uint64_t dense_bytes_ = 0;  // Of the sparse tensors so far.
};

}  // namespace ortolan
