// How an operator takes a choice of the rows that it must compute, which live_rows.cc makes.
#pragma once

#include "execute/binding.h"

namespace ortolan::cpu {

// The position at which com.microsoft.MultiHeadAttention takes a choice of queries.
inline constexpr int kMultiHeadQueryChoice = 10;

// Returns whether the input is a choice among this many rows. If not, the call must compute them
// all: they belong to other sequences, or are yet to be broadcast.
bool ReadRowChoice(Binding& binding, int input, int64_t batch, int64_t length);

}  // namespace ortolan::cpu
