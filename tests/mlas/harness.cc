#include "mlas/harness.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <new>

#include "mlas/gemm/converted.h"

namespace ortolan::mlas {

KernelTable KernelsOf(const InstructionSet& set) {
  return ChooseKernels({set.features, kAllCores});
}

std::vector<InstructionSet> SupportedIsas() {
  std::vector<InstructionSet> supported;
  for (const InstructionSet& set : InstructionSets()) {
    if ((DetectCpu().features & set.features) == set.features) supported.push_back(set);
  }
  return supported;
}

std::vector<InstructionSet> SupportedFloatIsas() {
  std::vector<InstructionSet> supported = SupportedIsas();
  std::erase_if(supported, [](const InstructionSet& set) {
    return (set.features & (kAvxVnni | kAvx512Vnni | kNeonDot)) != 0;
  });
  return supported;
}

std::vector<Offered> SupportedOffers(const std::vector<Arithmetic>& arithmetics) {
  const KernelTable active = ActiveKernels();
  std::vector<Offered> offers;
  std::vector<const ConvertingKernels*> seen = {nullptr};
  for (const InstructionSet& set : SupportedIsas()) {
    for (const CoreFamilies family : {kOtherCores, kZen5}) {
      SetActiveKernels(ChooseKernels({set.features, family}));
      for (const Arithmetic arithmetic : arithmetics) {
        if (std::ranges::count(seen, KernelsFor(arithmetic)) != 0) continue;
        seen.push_back(KernelsFor(arithmetic));
        offers.push_back({set, family, arithmetic});
      }
    }
  }
  SetActiveKernels(active);
  return offers;
}

std::string OfferTestName(const testing::TestParamInfo<Offered>& info) {
  return std::string(TypeNameOf(info.param.arithmetic)) +
         (info.param.family == kZen5 ? "_zen_" : "_") + info.param.set.name;
}

std::string IsaTestName(const testing::TestParamInfo<InstructionSet>& info) {
  return info.param.name;
}

GuardedBytes::GuardedBytes(size_t size) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t usable = (size + page - 1) / page * page;

  mapped_size_ = page + usable + page;
  void* mapping = mmap(nullptr, mapped_size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {
    throw std::bad_alloc();
  }
  mapping_ = static_cast<std::byte*>(mapping);

  mprotect(mapping_ + page, usable, PROT_READ | PROT_WRITE);
  std::memset(mapping_ + page, 0xFF, usable);
  data_ = mapping_ + page + usable - size;
}

GuardedBytes::~GuardedBytes() { munmap(mapping_, mapped_size_); }

std::vector<float> RandomFloats(size_t count, uint32_t seed, float low, float high) {
  std::vector<float> values(count);
  uint64_t state = (seed + uint64_t{1}) * 0x9E3779B97F4A7C15U;
  for (float& value : values) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    value = low + (high - low) * static_cast<float>(state >> 40) * 0x1p-24F;
  }
  return values;
}

double RelativeError(std::span<const float> actual, std::span<const float> expected) {
  double distance = 0;
  double size = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double got = actual[i];
    const double wanted = expected[i];
    if (std::isfinite(got) && std::isfinite(wanted)) {
      distance += (got - wanted) * (got - wanted);
      size += wanted * wanted;
    } else if (got != wanted && !(std::isnan(got) && std::isnan(wanted))) {
      return INFINITY;
    }
  }
  return distance == 0 ? 0 : std::sqrt(distance / size);
}

testing::AssertionResult AllClose(std::span<const float> actual, std::span<const float> expected,
                                  float tolerance) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " values, expected " << expected.size();
  }

  for (size_t i = 0; i < actual.size(); ++i) {
    const float got = actual[i];
    const float wanted = expected[i];
    const bool close = std::isfinite(wanted)
                           ? std::abs(got - wanted) <= tolerance * (1 + std::abs(wanted))
                           : got == wanted || (std::isnan(got) && std::isnan(wanted));
    if (!close) {
      return testing::AssertionFailure() << "value " << i << " is " << got << ", not " << wanted;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace ortolan::mlas
