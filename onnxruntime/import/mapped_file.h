// Read-only access to a file without reading it.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "base/memory/block.h"

namespace ortolan {

class MappedFile {
 public:
  // Fails, naming the cause, unless the path leads to a regular file that can be read.
  explicit MappedFile(const std::string& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  std::span<const std::byte> bytes() const { return bytes_; }

 private:
  std::span<const std::byte> bytes_;
};

// Storage for a tensor that lies in `range`: of `file`, or of the caller's buffer if that is null.
// Once the tensor is dropped, the file's pages no longer count against the process. With
// `may_keep`, a loaded model reads the range where it is.
std::shared_ptr<Storage> Borrow(std::shared_ptr<const MappedFile> file,
                                std::span<const std::byte> range, bool may_keep);

}  // namespace ortolan
