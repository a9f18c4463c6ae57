// A pointwise convolution mixes channels and a Resize mixes pixels, so either may go first.
// Decoders enlarge first, which is the costly order.
//
//   Conv(Resize(a), w, b)               becomes    Resize(Conv(a, w, b))
//   Conv(Concat(Resize(a), c), w, b)    becomes    Resize(Conv(a, w1)) + Conv(c, w2, b)
#include <algorithm>

#include "cpu/conv/separable_conv.h"
#include "optimize/pattern.h"
#include "optimize/rewrite.h"

namespace ortolan::cpu {
namespace {

enum ResizeInput { kImage, kCrop, kScales, kSizes };

bool IsPointwise(const Node& node) {
  const Edge* filter = node.input(1);
  return node.op == "Conv" && filter->constant && filter->element() == ElementType::kFloat32 &&
         separable::Suits(separable::kProject, node, filter->constant.shape());
}

// How many times as many pixels a Resize gives, if it is known to change nothing else. Else 0.
double GrowthOf(const Node& resize) {
  if (resize.String("coordinate_transformation_mode", "") == "tf_crop_and_resize" ||
      resize.String("keep_aspect_ratio_policy", "stretch") != "stretch" || resize.Has("axes") ||
      resize.input(kImage)->rank() != 4 || resize.output()->rank() != 4) {
    return 0;
  }

  const Edge* scales = resize.input(kScales);
  if (scales && !scales->constant) return 0;
  if (scales && scales->constant.size() == 4) {
    const Tensor& list = scales->constant;
    return list.Number(0) == 1 && list.Number(1) == 1 ? list.Number(2) * list.Number(3) : 0;
  }

  const Shape& from = *resize.input(kImage)->shape();
  const Shape& to = *resize.output()->shape();
  const Dim before = from[2] * from[3];
  const Dim after = to[2] * to[3];
  if (from[0] != to[0] || from[1] != to[1] || !before.known() || !after.known()) return 0;
  return static_cast<double>(after.value()) / std::max(static_cast<double>(before.value()), 1.0);
}

// Whether this part of a convolution's input is better convolved before it is enlarged.
bool PaysToMove(const Edge* part, int64_t outputs) {
  // To write a value and read it again takes as long as this many multiply-adds.
  constexpr double kCostOfValue = 24;

  const Node* resize = OnlyConsumer(part) ? ProducerIf(part, "Resize") : nullptr;
  const double growth = resize ? GrowthOf(*resize) : 0;
  if (!(growth > 1)) return false;

  const auto inputs = static_cast<double>((*part->shape())[1].value());
  const auto width = static_cast<double>(outputs);
  return inputs * width * (1 - 1 / growth) > kCostOfValue * (2 * width - inputs);
}

Edge* ResizeLike(Editor& editor, const Node& resize, Edge* image) {
  std::vector<Edge*> inputs = resize.inputs();
  inputs[kImage] = image;
  if (const Edge* scales = resize.input(kScales); !scales || scales->constant.size() == 0) {
    const Shape& sizes = *resize.output()->shape();
    Attributes attributes = resize;
    attributes.Set("axes", Extents{2, 3});
    return editor.Add(
        "Resize", {image, nullptr, nullptr, editor.Integers({sizes[2].value(), sizes[3].value()})},
        attributes);
  }
  return editor.Add("Resize", std::move(inputs), resize);
}

// The images whose channels make up this one. A sum would broadcast what a Concat refuses, so their
// other sizes must be proved equal.
std::vector<Edge*> PartsOf(Edge* image) {
  const Node* concat = OnlyConsumer(image) ? ProducerIf(image, "Concat") : nullptr;
  if (image->rank() != 4) return {};
  const bool joins_channels = concat && NormalizeAxis(concat->Int("axis"), 4) == 1;
  const std::vector<Edge*> parts = joins_channels ? concat->inputs() : std::vector{image};

  const auto fits = [&](const Edge* part) {
    if (part->rank() != 4) return false;
    Shape shape = *part->shape();
    const bool has_channels = shape[1].known() && shape[1].value() > 0;
    shape[1] = (*parts[0]->shape())[1];
    return has_channels && shape == *parts[0]->shape();
  };
  return std::ranges::all_of(parts, fits) ? parts : std::vector<Edge*>();
}

}  // namespace

bool ConvolveBeforeResize(Editor& editor, Node& node) {
  if (node.op != "Conv" || !IsPointwise(node)) return false;

  Edge* filter = node.input(1);
  const int64_t outputs = filter->constant.shape()[0];
  const std::vector<Edge*> parts = PartsOf(node.input(0));
  const auto moves = [&](const Edge* part) { return PaysToMove(part, outputs); };
  if (std::ranges::none_of(parts, moves) ||
      !ShortcutGuard(editor.precision(), filter->constant, *node.output()).MayMixInputs()) {
    return false;
  }

  const auto convolve = [&](Edge* image, const Extents& channels, Edge* bias) {
    Edge* weights =
        editor.Add("Gather", {filter, editor.Integers(channels)}, {{"axis", int64_t{1}}});
    return editor.Add("Conv", {image, weights, bias});
  };

  // The bias goes to the parts that stay, or if there are none, to the first.
  Edge* bias = node.input(2);
  const bool all_move = std::ranges::all_of(parts, moves);
  Edge* sum = nullptr;
  std::vector<Edge*> staying;
  Extents staying_channels;
  int64_t channel = 0;
  for (Edge* part : parts) {
    Extents moving_channels;
    for (int64_t count = (*part->shape())[1].value(); count > 0; --count) {
      (moves(part) ? moving_channels : staying_channels).push_back(channel++);
    }
    if (moving_channels.empty()) {
      staying.push_back(part);
      continue;
    }

    const Node& resize = *part->producer();
    Edge* small =
        convolve(resize.input(kImage), moving_channels, all_move && !sum ? bias : nullptr);
    Edge* large = ResizeLike(editor, resize, small);
    sum = sum ? editor.Add("Add", {sum, large}) : large;
  }

  if (!all_move) {
    Edge* rest =
        staying.size() == 1 ? staying[0] : editor.Add("Concat", staying, {{"axis", int64_t{1}}});
    sum = editor.Add("Add", {convolve(rest, staying_channels, bias), sum});
  }
  return editor.Replace(node.output(), sum);
}

}  // namespace ortolan::cpu
