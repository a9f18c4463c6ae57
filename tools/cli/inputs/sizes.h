// The sizes of a model's free dimensions, from --shape and from the inputs that were given.

#ifndef ORTOLAN_CLI_INPUTS_SIZES_H_
#define ORTOLAN_CLI_INPUTS_SIZES_H_

#include <map>
#include <string>
#include <vector>

#include "cli/data/array.h"

namespace ortolan::cli {

class Sizes {
 public:
  // Each choice is DIMENSION=SIZE, INPUT=SIZE,SIZE,... or, for the first input, SIZE,SIZE,...
  Sizes(const std::vector<Port>& inputs, const std::vector<std::string>& choices);

  // Lets a given input settle the dimensions that it shares with others by name.
  void Learn(const Type& type, const Shape& shape);

  // The input's shape, with -1 where it is still free. That of its tensors, if it holds some.
  Shape ShapeOf(const Port& input) const;

 private:
  void Choose(const std::vector<Port>& inputs, const std::string& choice);

  std::map<std::string, int64_t> dimensions_;
  std::map<std::string, Shape> shapes_;
};

// The type of the tensors inside sequences and optionals. Any other type is its own answer.
const Type& Innermost(const Type& type);

// Whether `shape` is one that `wanted`, with -1 for a free dimension, allows.
bool Fits(const Shape& shape, const Shape& wanted);

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_INPUTS_SIZES_H_
