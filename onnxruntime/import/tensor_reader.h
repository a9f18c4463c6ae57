// Tensors from their messages, wherever the elements are stored.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "base/tensor.h"
#include "import/mapped_file.h"

namespace onnx {
class SparseTensorProto;
class TensorProto;
}  // namespace onnx

namespace ortolan {

// Where a model's bytes are.
struct ModelSource {
  std::span<const std::byte> bytes;
  std::shared_ptr<const MappedFile> file;  // Null for a caller's buffer.
  std::string path;                        // Likewise empty.
  std::string external_data_folder;        // Empty if external data cannot be found.

  // By name: the caller's buffers that stand in for external data files.
  std::span<const std::pair<std::string, std::span<const std::byte>>> external_files;
};

class TensorReader {
 public:
  explicit TensorReader(ModelSource source) : source_(std::move(source)) {}

  // A large tensor borrows its file's memory.
  Tensor Read(const onnx::TensorProto& proto);
  Tensor Read(const onnx::SparseTensorProto& proto);

 private:
  struct Payload {
    std::span<const std::byte> bytes;
    std::shared_ptr<const MappedFile> file;
  };

  Payload FindPayload(const onnx::TensorProto& proto) const;
  Payload FindExternalPayload(const onnx::TensorProto& proto, size_t expected_bytes);
  std::shared_ptr<const MappedFile> OpenExternal(const std::string& location);

  ModelSource source_;
  std::map<std::string, std::shared_ptr<const MappedFile>> external_files_;
};

}  // namespace ortolan
