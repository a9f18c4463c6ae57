#include "import/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "base/error.h"

// ONNX's parser, which may be compiled in the same batch, has a keyword of this name.
#undef MAP_TYPE

namespace ortolan {
namespace {

[[noreturn]] void FailWithErrno() {
  const bool is_missing = errno == ENOENT || errno == ENOTDIR;
  if (is_missing) Fail(ErrorCode::kNoSuchFile, "the file does not exist");
  Fail(ErrorCode::kFail, "the file cannot be read: ", std::generic_category().message(errno));
}

class BorrowedRange final : public Storage {
 public:
  BorrowedRange(std::shared_ptr<const MappedFile> file, std::span<const std::byte> range,
                bool may_keep)
      : file_(std::move(file)), range_(range), may_keep_(may_keep) {}
  ~BorrowedRange() override { Evict(range_.data(), range_.size()); }

  bool is_borrowed() const override { return !may_keep_; }

  // The kernel maps a few pages around each one that is touched, so the range is widened. A
  // neighbour that loses a page gets it back on its next read.
  void Evict(const void* data, size_t bytes) const override {
    constexpr size_t kFaultAround = 64 << 10;
    if (!file_) return;

    const std::span<const std::byte> whole = file_->bytes();
    const size_t offset = static_cast<const std::byte*>(data) - whole.data();
    const size_t first = offset / kFaultAround * kFaultAround;
    const size_t end = std::min(AlignUp(offset + bytes, kFaultAround), whole.size());
    madvise(const_cast<std::byte*>(whole.data()) + first, end - first, MADV_DONTNEED);
  }

 private:
  std::shared_ptr<const MappedFile> file_;
  std::span<const std::byte> range_;
  bool may_keep_;
};

}  // namespace

MappedFile::MappedFile(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) FailWithErrno();
  const absl::Cleanup closer = [file] { close(file); };

  struct stat status{};
  if (fstat(file, &status) != 0) FailWithErrno();
  if (S_ISDIR(status.st_mode)) Fail(ErrorCode::kNoSuchFile, "it is a folder, not a file");
  if (!S_ISREG(status.st_mode)) Fail(ErrorCode::kNoSuchFile, "it is not a regular file");
  if (status.st_size == 0) return;
  if (!std::in_range<ptrdiff_t>(status.st_size)) {
    Fail(ErrorCode::kFail, "its ", status.st_size, " bytes do not fit in a 32-bit process");
  }

  const void* address = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
  if (address == MAP_FAILED) FailWithErrno();
  bytes_ = {static_cast<const std::byte*>(address), static_cast<size_t>(status.st_size)};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

std::shared_ptr<Storage> Borrow(std::shared_ptr<const MappedFile> file,
                                std::span<const std::byte> range, bool may_keep) {
  return std::make_shared<BorrowedRange>(std::move(file), range, may_keep);
}

}  // namespace ortolan
