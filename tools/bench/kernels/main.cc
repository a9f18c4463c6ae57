// Benchmarks of the math library, on one thread. ORTOLAN_ISA chooses the instruction set.

#include <benchmark/benchmark.h>

#include "mlas/runtime/dispatch.h"

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;

  benchmark::AddCustomContext("isa",
                              ortolan::mlas::BestSetOf(ortolan::mlas::ActiveKernels().cpu).name);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return 0;
}
