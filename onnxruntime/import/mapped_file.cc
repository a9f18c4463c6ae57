#include "import/mapped_file.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/os/files.h"
#include "base/os/pages.h"

namespace ortolan {
namespace {

[[noreturn]] void FailToMap(std::error_code error) {
  using enum std::errc;
  if (error == no_such_file_or_directory || error == not_a_directory) {
    Fail(ErrorCode::kNoSuchFile, "the file does not exist");
  }
  if (error == is_a_directory) Fail(ErrorCode::kNoSuchFile, "it is a folder, not a file");
  if (error == not_supported) Fail(ErrorCode::kNoSuchFile, "it is not a regular file");
  if (error == file_too_large) Fail(ErrorCode::kFail, "it does not fit in a 32-bit process");
  Fail(ErrorCode::kFail, "the file cannot be read: ", error.message());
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
    os::Discard(whole.data() + first, end - first);
  }

 private:
  std::shared_ptr<const MappedFile> file_;
  std::span<const std::byte> range_;
  bool may_keep_;
};

}  // namespace

MappedFile::MappedFile(const std::string& path) {
  std::error_code error;
  bytes_ = os::MapFile(path, error);
  if (error) FailToMap(error);
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) os::Unmap(bytes_.data(), bytes_.size());
}

std::shared_ptr<Storage> Borrow(std::shared_ptr<const MappedFile> file,
                                std::span<const std::byte> range, bool may_keep) {
  return std::make_shared<BorrowedRange>(std::move(file), range, may_keep);
}

}  // namespace ortolan
