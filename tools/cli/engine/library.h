// A build of the C ABI, opened at run time: Ortolan's own, or any other.

#ifndef ORTOLAN_CLI_ENGINE_LIBRARY_H_
#define ORTOLAN_CLI_ENGINE_LIBRARY_H_

#include <string>

#include "cli/support/files.h"
#include "ortolan/ortolan.hpp"

namespace ortolan::cli {

class Library {
 public:
  // An empty path means the library that was built or installed with the tool.
  explicit Library(const Path& path);

  const Path& path() const { return path_; }
  const Runtime& runtime() const { return runtime_; }

  // "Ortolan 0.1.0" or "ONNX Runtime 1.31.1".
  std::string name() const;

  // The release of ONNX Runtime whose ABI it speaks.
  std::string compatible_version() const { return base_->GetVersionString(); }

  // Null if the library does not export it.
  void* FindSymbol(const char* name) const;

 private:
  Path path_;
  void* handle_;
  const OrtApiBase* base_;
  Runtime runtime_;
};

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_ENGINE_LIBRARY_H_
