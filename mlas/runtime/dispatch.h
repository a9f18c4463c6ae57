// The one table through which every kernel is reached:
//
//   ActiveKernels().softmax->each_row(...);
//
// Each entry is a family: a struct of function pointers and of the sizes that go with them. Its
// header states the contract, and a file in mlas/kernels/ fills it once for each instruction set.
// The offers in dispatch.cc say which of those a CPU gets.

#pragma once

#include "mlas/runtime/cpu.h"

namespace ortolan::mlas {

struct KernelTable {
  Cpu cpu;  // What the entries were chosen for.

  // From mlas/kernels/float/.
  const struct AttentionKernels* attention;
  const struct BoxKernels* boxes;
  const struct CellKernels* cells;
  const struct ConversionKernels* conversions;
  const struct DepthwiseKernels* depthwise;
  const struct DistanceKernels* distances;
  const struct ElementwiseKernels* elementwise;
  const struct GemmKernels* gemm;
  const struct GemvKernels* gemv;
  const struct NormalizationKernels* normalization;
  const struct PeakKernels* peak;
  const struct PlainGemmKernels* plain_gemm;
  const struct PlanarKernels* planar;
  const struct ReductionKernels* reduction;
  const struct SoftmaxKernels* softmax;
  const struct TapKernels* taps;
  const struct TransposeKernels* transpose;
  const struct WinogradKernels* winograd;

  // From mlas/kernels/integer/.
  const struct BlockKernels* blocks;
  const struct IntegerDepthwiseKernels* integer_depthwise;
  const struct IntegerKernels* integer_gemm;
  const struct QuantizeKernels* quantize;
  const PeakKernels* byte_peak;

  // Products in another arithmetic. Null where the CPU has none.
  const struct ConvertingKernels* pairs;
  const ConvertingKernels* halves;
  const ConvertingKernels* words;
  const ConvertingKernels* bytes;
  const PeakKernels* half_peak;
  const PeakKernels* word_peak;
  const struct DepthwiseKernels* half_depthwise;
};

// The features that some kernel of this build needs.
Features BuiltFeatures();

KernelTable ChooseKernels(const Cpu& cpu);

// Those for this CPU, within the instruction set that the environment's ORTOLAN_ISA names.
const KernelTable& ActiveKernels();

// Lets tests and benchmarks visit every choice, while no kernel runs. Packed weights belong to the
// kernels that were active when they were packed.
void SetActiveKernels(const KernelTable& kernels);

#if defined(MLAS_ISA)
namespace MLAS_ISA {

// Each of these is defined by the folder of kernels that it names, for each set that it is built
// for.
void InstallFloatKernels(KernelTable& table);
void InstallIntegerKernels(KernelTable& table);
void InstallHalfKernels(KernelTable& table);
void InstallPairedKernels(KernelTable& table);
void InstallNarrowKernels(KernelTable& table);
void InstallPairedWordKernels(KernelTable& table);

extern const AttentionKernels kAttentionKernels;
extern const BoxKernels kBoxKernels;
extern const CellKernels kCellKernels;
extern const ConversionKernels kConversionKernels;
extern const DepthwiseKernels kDepthwiseKernels;
extern const DistanceKernels kDistanceKernels;
extern const ElementwiseKernels kElementwiseKernels;
extern const GemmKernels kGemmKernels;
extern const GemvKernels kGemvKernels;
extern const NormalizationKernels kNormalizationKernels;
extern const PeakKernels kPeakKernels;
extern const PlainGemmKernels kPlainGemmKernels;
extern const PlanarKernels kPlanarKernels;
extern const ReductionKernels kReductionKernels;
extern const SoftmaxKernels kSoftmaxKernels;
extern const TapKernels kTapKernels;
extern const TransposeKernels kTransposeKernels;
extern const WinogradKernels kWinogradKernels;
extern const BlockKernels kBlockKernels;
extern const IntegerDepthwiseKernels kIntegerDepthwiseKernels;
extern const IntegerKernels kIntegerKernels;
extern const QuantizeKernels kQuantizeKernels;
extern const PeakKernels kBytePeakKernels;

}  // namespace MLAS_ISA
#endif

}  // namespace ortolan::mlas
