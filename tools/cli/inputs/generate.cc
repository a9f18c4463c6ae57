#include "cli/inputs/generate.h"

#include <random>

#include "absl/strings/match.h"
#include "cli/support/failure.h"

namespace ortolan::cli {
namespace {

// Integers are mostly indices into tables of unknown size, and only 0 and 1 are safe in all.
// A mask of ones makes the model attend to all of its input.
double Draw(const Element& element, bool is_mask, std::mt19937& random) {
  if (is_mask) return 1;
  if (element.is_floating()) return static_cast<double>(random() >> 8) * 0x1p-23 - 1;
  return static_cast<double>(random() % (element.type == kUint8 ? 256 : 2));
}

}  // namespace

Datum Generate(const std::string& name, const Type& type, const Shape& shape, uint32_t seed) {
  if (type.kind == ONNX_TYPE_OPTIONAL) return Generate(name, type.contained.at(0), shape, seed);
  if (type.kind == ONNX_TYPE_SEQUENCE) {
    return {Datum::Kind::kSequence, {Generate(name, type.contained.at(0), shape, seed)}};
  }
  if (type.kind != ONNX_TYPE_TENSOR) {
    Fail(Exit::kFile, "only tensors can be generated; give a file");
  }

  for (const char letter : name) seed = seed * 31 + static_cast<uint8_t>(letter);
  std::mt19937 random(seed);
  const bool is_mask = absl::StrContainsIgnoreCase(name, "mask");

  Array array(type.element_type, shape);
  for (size_t i = 0; i < array.size(); ++i) {
    if (array.type() == kString) {
      array.SetText(i, absl::StrCat("word", random() % 100));
    } else {
      array.SetNumber(i, Draw(array.element(), is_mask, random));
    }
  }
  return array;
}

}  // namespace ortolan::cli
