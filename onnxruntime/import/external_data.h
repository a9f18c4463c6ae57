// Finds the weights that a model keeps in other files, and keeps it from reading any others.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "import/mapped_file.h"

namespace onnx {
class TensorProto;
}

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

// The stored elements of one tensor.
struct Payload {
  std::span<const std::byte> bytes;
  std::shared_ptr<const MappedFile> file;  // Null if they are not in a file.
};

class ExternalData {
 public:
  explicit ExternalData(const ModelSource& source) : source_(source) {}

  // `expected_bytes` serves where the tensor states no length.
  Payload Find(const onnx::TensorProto& proto, size_t expected_bytes);

 private:
  std::shared_ptr<const MappedFile> Open(const std::string& location);

  const ModelSource& source_;
  std::map<std::string, std::shared_ptr<const MappedFile>> files_;
};

}  // namespace ortolan
