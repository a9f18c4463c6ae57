// What the system says about the processor.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace ortolan::os {

// Fields keep these values where /proc or /sys is hidden.
struct Processor {
  const char* name = "unknown";
  const char* vendor = "";
  uint32_t vendor_id = 0;  // As on the PCI bus.
  size_t level2_cache_bytes = 0;
};

Processor DescribeProcessor();

// Linux's two words of feature bits, whose meaning depends on the architecture.
std::array<uint64_t, 2> HardwareCapabilities();

}  // namespace ortolan::os
