// Writes a model as standard ONNX, simplified as far as that allows.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "export/exporter.h"
#include "session/options.h"

namespace ortolan {

struct SaveOptions : ExportOptions {
  std::string path;
};

// Constants are folded, functions inlined, and dead and repeated nodes removed.
void SaveFile(const std::string& path, const SessionOptions& options, const SaveOptions& saving);
void SaveBytes(std::span<const std::byte> bytes, const SessionOptions& options,
               const SaveOptions& saving);

}  // namespace ortolan
