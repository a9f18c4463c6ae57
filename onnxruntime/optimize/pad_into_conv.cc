// Zeros around an image are what a convolution pads with anyway. (A MaxPool pads with something
// else.)
//
//   Conv(Pad(x, zeros))    becomes    Conv(x) with larger pads
#include <algorithm>
#include <cmath>

#include "mlas/vector/reduce.h"
#include "optimize/pattern.h"
#include "optimize/rewrite.h"

namespace ortolan {
namespace {

// A convolution may skip its own padding, but zero times infinity is NaN.
bool AreFinite(const Edge& weights) {
  if (!weights.constant) return ProducerIf(&weights, "DequantizeLinear") != nullptr;

  const Tensor floats = weights.constant.ConvertedTo(ElementType::kFloat32);
  const auto survey = mlas::ActiveKernels().reduction->survey;
  return std::isfinite(survey(floats.data<float>(), floats.size()).largest);
}

}  // namespace

bool MovePadIntoConv(Editor& editor, Node& node) {
  if (node.op != "Conv") return false;
  const Node* pad = ProducerIf(node.input(0), "Pad");
  if (!pad || pad->String("mode", "constant") != "constant" || pad->input(3)) return false;
  if (pad->input(2) && ScalarOf(pad->input(2)) != 0) return false;
  if (!AreFinite(*node.input(1))) return false;

  const std::string auto_pad = node.String("auto_pad", "NOTSET");
  const std::optional<Extents> around = IntegersOf(pad->input(1));
  const int rank = node.output()->rank();
  if ((auto_pad != "NOTSET" && auto_pad != "VALID") || !around || rank < 3 ||
      std::ssize(*around) != 2 * rank) {
    return false;
  }

  // Both lists hold all beginnings, then all ends; the Pad's also has the batch and channel axes.
  Extents pads = auto_pad == "VALID" ? Extents() : node.Ints("pads");
  pads.resize(2 * (rank - 2));
  auto next = pads.begin();
  for (int index = 0; index < 2 * rank; ++index) {
    const int64_t amount = (*around)[index];
    const bool is_spatial = index % rank >= 2;
    if (amount < 0 || (!is_spatial && amount != 0)) return false;
    if (!is_spatial) continue;

    // The convolution takes less than a Pad does.
    if (*next < 0 || amount > kNotNegative.most - *next) return false;
    *next++ += amount;
  }

  Attributes attributes = node;
  attributes.Erase("auto_pad");
  attributes.Set("pads", pads);
  return editor.Replace(
      node.output(), editor.Add("Conv", {pad->input(0), node.input(1), node.input(2)}, attributes));
}

}  // namespace ortolan
