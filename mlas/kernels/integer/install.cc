// Enters the families of this folder in the table.

#include "mlas/runtime/dispatch.h"

namespace ortolan::mlas::MLAS_ISA {

void InstallIntegerKernels(KernelTable& table) {
  table.blocks = &kBlockKernels;
  table.integer_depthwise = &kIntegerDepthwiseKernels;
  table.integer_gemm = &kIntegerKernels;
  table.byte_peak = &kBytePeakKernels;
  table.quantize = &kQuantizeKernels;
}

}  // namespace ortolan::mlas::MLAS_ISA
