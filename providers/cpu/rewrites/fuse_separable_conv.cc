// Joins a depthwise convolution with the pointwise ones on either side of it, where the wide images
// between them would not stay in cache:
//
//   x -> Conv 1x1 -> depthwise Conv -> Conv 1x1 -> y    becomes    x -> SeparableConv -> y
//
// One of the two pointwise convolutions is enough.

#include "base/message.h"
#include "cpu/conv/separable_conv.h"
#include "mlas/runtime/dispatch.h"
#include "optimize/pattern.h"
#include "optimize/rewrite.h"

namespace ortolan::cpu {
namespace {

using namespace separable;

constexpr int kConvResidual = 3;

bool IsStage(const Node* node, Stage stage) {
  if (node == nullptr || (node->op != "Conv" && node->op != "ortolan.Conv")) return false;

  const Edge* filter = node->input(1);
  return filter != nullptr && filter->constant &&
         ArithmeticType(filter->element()) == ElementType::kFloat32 &&
         Suits(stage, *node, filter->constant.shape());
}

// Whether `earlier` is that stage, and its output goes nowhere but into `later`'s image.
bool FeedsOnly(const Node* earlier, Stage stage, const Node& later) {
  return IsStage(earlier, stage) && earlier->input(kConvResidual) == nullptr &&
         later.input(0) == earlier->output() && OnlyConsumer(earlier->output()) == &later;
}

// Below half of L2, running the stages one after another measured the same.
bool MayOverflowCache(const Edge& image) {
  if (image.shape() == nullptr) return true;

  const Dim count = ElementCount(*image.shape());
  return !count.known() || count.value() >= mlas::Level2CacheBytes() / 2 / sizeof(float);
}

}  // namespace

// It is called on the last stage, by which point the residual exists.
bool FuseSeparableConv(Editor& editor, Node& node) {
  Node* stages[kStageCount] = {};
  if (IsStage(&node, kProject) && FeedsOnly(node.input(0)->producer(), kDepthwise, node)) {
    stages[kDepthwise] = node.input(0)->producer();
    stages[kProject] = &node;
  } else if (IsStage(&node, kDepthwise)) {
    const Node* next = OnlyConsumer(node.output());
    if (IsStage(next, kProject) && FeedsOnly(&node, kDepthwise, *next)) return false;
    stages[kDepthwise] = &node;
  } else {
    return false;
  }

  Edge* wide = stages[kDepthwise]->input(0);
  if (FeedsOnly(wide->producer(), kExpand, *stages[kDepthwise])) stages[kExpand] = wide->producer();
  if ((!stages[kExpand] && !stages[kProject]) || !MayOverflowCache(*wide)) return false;

  std::vector<Edge*> inputs(kResidualInput + 1);
  inputs[0] = stages[kExpand] ? stages[kExpand]->input(0) : wide;
  inputs[kResidualInput] = node.input(kConvResidual);
  Attributes attributes;
  for (int stage = 0; stage < kStageCount; ++stage) {
    if (stages[stage] == nullptr) continue;

    inputs[FilterInput(stage)] = stages[stage]->input(1);
    inputs[BiasInput(stage)] = stages[stage]->input(2);
    for (const Attribute& attribute : stages[stage]->attribute_list()) {
      attributes.Set(Message(kPrefixes[stage], attribute.name), attribute.content);
    }
  }
  return editor.Replace(node.output(), editor.Add("ortolan.SeparableConv", inputs, attributes));
}

}  // namespace ortolan::cpu
