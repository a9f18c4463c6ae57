// Inputs that ask less of a caller than their declarations say.
#pragma once

#include "graph/model.h"

namespace ortolan {

// Sets Port::is_unread and Port::takes_any_shape, and forgets the rank of the latter's edges.
void FindLooseInputs(Model& model);

}  // namespace ortolan
