// Products whose kernels take the left operand in a form of their own. A band of rows is packed
// into L1, a slice of the depth at a time, and then meets every panel.

#pragma once

#include "mlas/gemm/blocking.h"

namespace ortolan::mlas {

// What MultiplyBlock does for kernels that have `pack_rows`. Of the activations, those kernels
// apply only a clamp.
void MultiplyPackedRows(const GemmKernels& kernels, const PanelProduct& rows,
                        const PackedMatrix& right, Range columns);

}  // namespace ortolan::mlas
