// Enters the families of this folder in the table.

#include "mlas/runtime/dispatch.h"

namespace ortolan::mlas::MLAS_ISA {

void InstallFloatKernels(KernelTable& table) {
  table.attention = &kAttentionKernels;
  table.boxes = &kBoxKernels;
  table.cells = &kCellKernels;
  table.conversions = &kConversionKernels;
  table.depthwise = &kDepthwiseKernels;
  table.distances = &kDistanceKernels;
  table.elementwise = &kElementwiseKernels;
  table.gemm = &kGemmKernels;
  table.gemv = &kGemvKernels;
  table.normalization = &kNormalizationKernels;
  table.peak = &kPeakKernels;
  table.plain_gemm = &kPlainGemmKernels;
  table.planar = &kPlanarKernels;
  table.reduction = &kReductionKernels;
  table.softmax = &kSoftmaxKernels;
  table.taps = &kTapKernels;
  table.transpose = &kTransposeKernels;
  table.winograd = &kWinogradKernels;
}

}  // namespace ortolan::mlas::MLAS_ISA
