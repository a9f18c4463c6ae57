// Bounds-checked reading of binary files.

#ifndef ORTOLAN_CLI_SUPPORT_BYTES_H_
#define ORTOLAN_CLI_SUPPORT_BYTES_H_

#include <cstdint>
#include <string_view>

#include "cli/support/failure.h"

namespace ortolan::cli {

// A cursor over bytes that fails, and never reads on, where they end too soon.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes, uint64_t offset = 0) : rest_(bytes) { Take(offset); }

  std::string_view rest() const { return rest_; }
  bool done() const { return rest_.empty(); }

  std::string_view Take(uint64_t count) {
    if (count > rest_.size()) {
      Fail(Exit::kFile, "it is cut off or damaged: expected ", count, " more bytes, found ",
           rest_.size());
    }
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  // An unsigned integer of `width` bytes.
  uint64_t Unsigned(size_t width, bool big_endian = false) {
    const std::string_view bytes = Take(width);
    uint64_t value = 0;
    for (size_t i = 0; i < width; ++i) {
      value = value << 8 | static_cast<uint8_t>(bytes[big_endian ? i : width - 1 - i]);
    }
    return value;
  }

 private:
  std::string_view rest_;
};

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_SUPPORT_BYTES_H_
