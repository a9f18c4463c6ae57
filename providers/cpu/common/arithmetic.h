// The choice of the arithmetic in which an operator multiplies by constant weights.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "execute/binding.h"
#include "execute/preparation.h"
#include "mlas/gemm/gemm.h"

namespace ortolan::cpu {

// Unlike the other techniques, a session leaves this one off unless it is asked. docs/arm.md
// describes it.
inline constexpr std::string_view kNativeFloat16 = "native-float16";

// Whether to multiply by a constant input in float16 itself.
bool MultipliesNatively(const Preparation& preparation, int weights);

// Those besides plain float32 that the session allows, if the guard lets the weights mix inputs.
std::vector<mlas::Arithmetic> AllowedArithmetics(const Preparation& preparation);

// For the product of input 0 by a matrix from the constant input `weights`. It depends on no size
// of a batch.
mlas::Arithmetic ChooseArithmetic(const Preparation& preparation, int weights, size_t depth,
                                  size_t columns);

// Reports a method with its arithmetic in its name, such as "direct, int16".
void ReportProduct(Binding& binding, std::string method, double operations,
                   mlas::Arithmetic arithmetic);

// Packs `matrix`, which may lie at any address, on the calling thread.
void PackMatrix(mlas::Arithmetic arithmetic, const mlas::RightMatrix& matrix, void* packed);

}  // namespace ortolan::cpu
