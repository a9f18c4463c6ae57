#include "mlas/runtime/dispatch.h"

#include <cstdlib>

// OFFER(namespace, kind of kernels, features that they need, core families on which they pay).
// A later offer replaces the entries that an earlier one made.
#if defined(__x86_64__)
#define MLAS_OFFERS(OFFER)                                             \
  OFFER(avx2, Float, kAvx2, kAllCores)                                 \
  OFFER(avx2, Integer, kAvx2, kAllCores)                               \
  OFFER(avx2, Narrow, kAvx2, kAllCores)                                \
  OFFER(avx2, Paired, kAvx2, kZen3And4 | kZen5)                        \
  OFFER(avxvnni, Integer, kAvx2 | kAvxVnni, kAllCores)                 \
  OFFER(avxvnni, Narrow, kAvx2 | kAvxVnni, kAllCores)                  \
  OFFER(avx512, Float, kAvx2 | kAvx512, kAllCores)                     \
  OFFER(avx512, Integer, kAvx2 | kAvx512, kAllCores)                   \
  OFFER(avx512, Narrow, kAvx2 | kAvx512, kAllCores)                    \
  OFFER(avx512, Paired, kAvx2 | kAvx512, kZen3And4 | kZen5)            \
  OFFER(avx512vnni, Integer, kAvx2 | kAvx512 | kAvx512Vnni, kAllCores) \
  OFFER(avx512vnni, Narrow, kAvx2 | kAvx512 | kAvx512Vnni, kAllCores)  \
  OFFER(avx512vnni, PairedWord, kAvx2 | kAvx512 | kAvx512Vnni, kZen3And4 | kZen5)
#elif defined(__aarch64__)
#define MLAS_OFFERS(OFFER)                                          \
  OFFER(neon, Float, kNeon, kAllCores)                              \
  OFFER(neon, Integer, kNeon, kAllCores)                            \
  OFFER(neonhalf, Half, kNeon | kNeonHalf, kAllCores)               \
  OFFER(neondot, Integer, kNeon | kNeonDot, kAllCores)              \
  OFFER(neondot, Narrow, kNeon | kNeonDot, kAllCores)               \
  OFFER(neoni8mm, Integer, kNeon | kNeonDot | kNeonI8mm, kAllCores) \
  OFFER(neoni8mm, Narrow, kNeon | kNeonDot | kNeonI8mm, kAllCores)
#elif defined(__arm__)
#define MLAS_OFFERS(OFFER)             \
  OFFER(neon, Float, kNeon, kAllCores) \
  OFFER(neon, Integer, kNeon, kAllCores)
#else
#error "There are no kernels for this architecture."
#endif

#define MLAS_ALL_OFFERS(OFFER)           \
  OFFER(portable, Float, 0, kAllCores)   \
  OFFER(portable, Integer, 0, kAllCores) \
  MLAS_OFFERS(OFFER)

#define MLAS_DECLARE_OFFER(set, kind, needs, families) \
  namespace set {                                      \
  void Install##kind##Kernels(KernelTable& table);     \
  }

#define MLAS_LIST_OFFER(set, kind, needs, families) {set::Install##kind##Kernels, needs, families},

namespace ortolan::mlas {

MLAS_ALL_OFFERS(MLAS_DECLARE_OFFER)

namespace {

struct Offer {
  void (*install)(KernelTable& table);
  Features needs;
  CoreFamilies families;
};

constexpr Offer kOffers[] = {MLAS_ALL_OFFERS(MLAS_LIST_OFFER)};

KernelTable& ActiveTable() {
  static KernelTable table = ChooseKernels(CappedAt(std::getenv("ORTOLAN_ISA"), DetectCpu()));
  return table;
}

}  // namespace

Features BuiltFeatures() {
  Features features = 0;
  for (const Offer& offer : kOffers) features |= offer.needs;
  return features;
}

KernelTable ChooseKernels(const Cpu& cpu) {
  KernelTable table = {.cpu = cpu};
  for (const Offer& offer : kOffers) {
    if ((cpu.features & offer.needs) == offer.needs && (cpu.family & offer.families) != 0) {
      offer.install(table);
    }
  }
  return table;
}

const KernelTable& ActiveKernels() { return ActiveTable(); }

void SetActiveKernels(const KernelTable& kernels) { ActiveTable() = kernels; }

}  // namespace ortolan::mlas
