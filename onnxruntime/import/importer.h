// From the bytes of an ONNX file to a graph.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <utility>

#include "graph/model.h"

namespace ortolan {

struct ImportOptions {
  std::span<const std::pair<std::string, int64_t>> dimensions_by_name;
  std::span<const std::pair<std::string, int64_t>> dimensions_by_denotation;
  std::span<const std::pair<std::string, Tensor>> initializers;
  std::string external_data_folder;  // For a model in memory.
  std::span<const std::pair<std::string, std::span<const std::byte>>> external_files;
};

// The graph has its nodes in running order, the model's functions inlined, old forms of operators
// rewritten to the newest, and no Constant or Identity nodes. Only inputs and constants have types.
// Large constants still lie in the file or the caller's bytes: see Storage::is_borrowed.
Model ImportFile(const std::string& path, const ImportOptions& options);
Model ImportBytes(std::span<const std::byte> bytes, const ImportOptions& options);

}  // namespace ortolan
