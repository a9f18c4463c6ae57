// Some of the outputs of a graph, such as those that a run asks for.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace ortolan {

// The outputs from the 64th on count as one.
class OutputSet {
 public:
  static OutputSet All() { return OutputSet(~uint64_t{0}); }
  static OutputSet Of(size_t output) {
    return OutputSet(uint64_t{1} << std::min<size_t>(output, 63));
  }

  OutputSet() = default;

  void Include(OutputSet others) { bits_ |= others.bits_; }
  bool Meets(OutputSet others) const { return (bits_ & others.bits_) != 0; }

 private:
  explicit OutputSet(uint64_t bits) : bits_(bits) {}

  uint64_t bits_ = 0;
};

}  // namespace ortolan
