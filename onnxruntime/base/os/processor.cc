#include "base/os/processor.h"

#include <cpuinfo.h>
#include <sys/auxv.h>

namespace ortolan::os {
namespace {

struct Vendor {
  cpuinfo_vendor code;
  const char* name;
  uint32_t id;
};

constexpr Vendor kVendors[] = {
    {cpuinfo_vendor_intel, "Intel", 0x8086}, {cpuinfo_vendor_amd, "AMD", 0x1022},
    {cpuinfo_vendor_arm, "ARM", 0x13b5},     {cpuinfo_vendor_qualcomm, "Qualcomm", 0x5143},
    {cpuinfo_vendor_apple, "Apple", 0x106b}, {cpuinfo_vendor_nvidia, "Nvidia", 0x10de},
};

}  // namespace

Processor DescribeProcessor() {
  Processor processor;
  if (!cpuinfo_initialize()) return processor;

  const cpuinfo_package* package = cpuinfo_get_package(0);
  if (package && package->name[0]) processor.name = package->name;
  if (const cpuinfo_cache* cache = cpuinfo_get_l2_cache(0)) {
    processor.level2_cache_bytes = cache->size;
  }

  const cpuinfo_core* core = cpuinfo_get_core(0);
  for (const Vendor& vendor : kVendors) {
    if (!core || core->vendor != vendor.code) continue;
    processor.vendor = vendor.name;
    processor.vendor_id = vendor.id;
  }
  return processor;
}

std::array<uint64_t, 2> HardwareCapabilities() {
  return {getauxval(AT_HWCAP), getauxval(AT_HWCAP2)};
}

}  // namespace ortolan::os
