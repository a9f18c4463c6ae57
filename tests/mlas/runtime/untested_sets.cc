// Prints the instruction sets that this build has kernels for and this CPU cannot run, which the
// tests of mlas therefore leave out.

#include <cstdio>
#include <string>

#include "mlas/runtime/dispatch.h"

int main() {
  using namespace ortolan::mlas;

  std::string names;
  for (const InstructionSet& set : InstructionSets()) {
    const bool is_built = (set.features & BuiltFeatures()) == set.features;
    const bool can_run = (set.features & DetectCpu().features) == set.features;
    if (is_built && !can_run) names += std::string(" ") + set.name;
  }
  std::printf("Instruction sets that this CPU could not test:%s\n",
              names.empty() ? " none" : names.c_str());
}
