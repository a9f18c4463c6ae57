// The provider that runs everything: the table of operators, and the rewrites that target them.
#pragma once

#include <memory>
#include <vector>

#include "execute/provider.h"
#include "optimize/rewrite.h"

namespace ortolan::cpu {

std::shared_ptr<const Provider> MakeProvider();

// Every row of every family.
std::vector<OperatorRow> AllOperators();

// Fusions into the provider's own operators, in the order in which they run.
std::vector<Rewrite> Rewrites();

}  // namespace ortolan::cpu
