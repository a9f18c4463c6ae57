// Changes a sketch in a few places, so that it stays near a valid model and reaches the kernels.

#include <algorithm>
#include <limits>
#include <map>

#include "cpu/cpu_provider.h"
#include "import/opsets/schemas.h"
#include "onnx/defs/schema.h"
#include "sketch.h"

namespace ortolan::fuzz {
namespace {

using onnx::AttributeProto;
using onnx::GraphProto;
using onnx::NodeProto;
using onnx::TensorProto;

constexpr int kMostNodes = 24;
constexpr int kNewestVersion = 28;

// Either small or beyond any memory, since what lies between only takes long.
constexpr int64_t kSizes[] = {0, 0, 1, 1, 1, 2, 2, 3, 4, 5, 7, 8, 9, 16, 17, 32, 33, 48, 65};
constexpr int64_t kHuge[] = {1 << 22,         1 << 30,   INT32_MAX, 1LL << 31, 1LL << 32,
                             (1LL << 32) + 1, 1LL << 40, 1LL << 45, 1LL << 62, INT64_MAX};

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kReals[] = {0,   0.01,  0.3,   0.5, 1,    1.5,  2,     3,         255,
                             1e7, 1e-30, 1e-42, 3e9, 1e19, 3e38, 1e300, kInfinity, kNan};
constexpr const char* kTexts[] = {"",    " ",        "a",    "a b  c", "1",    "-1e99",
                                  "NaN", "\xc3\xa9", "\xff", "(a*)*",  "\\b|", "..."};

// The attributes of the seeds, by operator. They hold the words that string attributes take, and
// are all that is known of an operator without a schema.
std::map<std::string, std::map<std::string, AttributeProto>> known_attributes;
bool is_learning = true;

std::string OpOf(const NodeProto& node) {
  return node.domain().empty() ? node.op_type() : node.domain() + "." + node.op_type();
}

class Mutator {
 public:
  Mutator(onnx::ModelProto& sketch, unsigned seed)
      : sketch_(sketch), graph_(*sketch.mutable_graph()), dice_(seed) {}

  void Mutate() {
    constexpr void (Mutator::* kOnTensors[])(TensorProto&) = {
        &Mutator::ChangeSize,     &Mutator::ChangeSize,     &Mutator::ReplaceSize,
        &Mutator::ReplaceSize,    &Mutator::ReplaceSize,    &Mutator::ChangeRank,
        &Mutator::ChangeType,     &Mutator::ChangeElements, &Mutator::ChangeElements,
        &Mutator::ChangeElements, &Mutator::MakeView};
    constexpr void (Mutator::* kOnNodes[])(NodeProto&) = {
        &Mutator::ChangeAttribute, &Mutator::ChangeAttribute, &Mutator::ChangeAttribute,
        &Mutator::AddAttribute,    &Mutator::AddAttribute,    &Mutator::ChangeInputs,
        &Mutator::ChangeOutputs,   &Mutator::ChangeOperator,  &Mutator::AddReader};

    is_learning = false;
    if (dice_.OneIn(2)) sketch_.set_model_version(dice_.Below(1 << 20));
    if (dice_.OneIn(32) && !sketch_.opset_import().empty()) {
      sketch_.mutable_opset_import(0)->set_version(1 + dice_.Below(kNewestVersion));
    }

    do {
      const Parts parts(graph_);
      if (dice_.Below(5) < 3 && !parts.tensors.empty()) {
        (this->*dice_.Pick(kOnTensors))(*dice_.Pick(parts.tensors));
      } else if (!parts.nodes.empty()) {
        (this->*dice_.Pick(kOnNodes))(*dice_.Pick(parts.nodes));
      }
    } while (dice_.OneIn(3));
  }

  // Adds another graph, which reads one of this one's values in place of its first tensor.
  void Append(GraphProto& other) {
    if (graph_.node_size() + other.node_size() > kMostNodes || other.initializer().empty()) return;

    const std::string replaced = other.initializer(0).name();
    const std::string replacement = AnyValue();
    const std::string prefix = NewName();
    const auto rename = [&](std::string& name) {
      if (!name.empty()) name = name == replaced ? replacement : prefix + name;
    };

    other.mutable_initializer()->DeleteSubrange(0, 1);
    const Parts parts(other);
    for (TensorProto* tensor : parts.tensors) rename(*tensor->mutable_name());
    for (NodeProto* node : parts.nodes) {
      std::ranges::for_each(*node->mutable_input(), rename);
      std::ranges::for_each(*node->mutable_output(), rename);
    }
    for (GraphProto* graph : parts.graphs) {
      for (onnx::ValueInfoProto& port : *graph->mutable_input()) rename(*port.mutable_name());
      for (onnx::ValueInfoProto& port : *graph->mutable_output()) rename(*port.mutable_name());
    }
    graph_.MergeFrom(other);
  }

 private:
  int64_t Size() { return dice_.OneIn(8) ? dice_.Pick(kHuge) : dice_.Pick(kSizes); }

  int64_t Integer(int64_t old = 0) {
    if (dice_.OneIn(4) && old > -100 && old < 100) return old + (dice_.OneIn(2) ? 1 : -1);
    const int64_t magnitude = dice_.OneIn(4) ? dice_.Pick(kHuge) : dice_.Pick(kSizes);
    return dice_.OneIn(4) ? -magnitude - 1 : magnitude;
  }

  double Real() { return dice_.Pick(kReals) * (dice_.OneIn(3) ? -1 : 1); }

  void ChangeText(std::string& text) {
    if (text.empty() || dice_.OneIn(2)) {
      text = dice_.Pick(kTexts);
    } else if (dice_.OneIn(2)) {
      text.erase(dice_.Below(text.size()), 1);
    } else {
      text.insert(dice_.Below(text.size()), 1, dice_.Pick(text));
    }
  }

  // Changes one item of a list or all of them, or its length.
  template <typename List, typename Change>
  void ChangeList(List& list, const Change& change) {
    const int how = list.empty() ? 0 : dice_.Below(8);
    if (how == 0) {
      change(*list.Add());
    } else if (how == 1) {
      list.erase(list.begin() + dice_.Below(list.size()));
    } else if (how == 2) {
      change(list[0]);
      std::fill(list.begin() + 1, list.end(), list[0]);
    } else {
      change(dice_.Pick(list));
    }
  }

  std::string NewName() { return "v" + std::to_string(dice_.Below(1 << 24)); }

  std::string AnyValue() {
    if (!graph_.node().empty() && !dice_.OneIn(4)) {
      const NodeProto& node = dice_.Pick(graph_.node());
      if (!node.output().empty()) return dice_.Pick(node.output());
    }
    return graph_.initializer().empty() ? "" : dice_.Pick(graph_.initializer()).name();
  }

  std::string AddList(const google::protobuf::RepeatedField<int64_t>& integers) {
    TensorProto& list = *graph_.add_initializer();
    list.set_name(NewName());
    list.set_data_type(TensorProto::INT64);
    list.add_dims(integers.size());
    *list.mutable_int64_data() = integers;
    return list.name();
  }

  NodeProto& AddNode(const char* op, const std::vector<std::string>& inputs,
                     const std::string& output) {
    NodeProto& node = *graph_.add_node();
    node.set_op_type(op);
    for (const std::string& input : inputs) node.add_input(input);
    node.add_output(output);
    return node;
  }

  static AttributeProto& NewAttribute(NodeProto& node, const std::string& name,
                                      AttributeProto::AttributeType type) {
    auto& attributes = *node.mutable_attribute();
    const auto has_name = [&](const AttributeProto& other) { return other.name() == name; };
    const auto found = std::find_if(attributes.begin(), attributes.end(), has_name);

    AttributeProto& attribute = found == attributes.end() ? *attributes.Add() : *found;
    attribute.set_name(name);
    attribute.set_type(type);
    return attribute;
  }

  void ChangeSize(TensorProto& tensor) {
    auto& sizes = *tensor.mutable_dims();
    if (sizes.empty()) return;

    // Only an empty tensor can have a huge size.
    if ((dice_.Pick(sizes) = Size()) >= kHuge[0]) dice_.Pick(sizes) = 0;
  }

  // Changes one size wherever it occurs, so that the tensors still fit one another.
  void Replace(const TensorProto& tensor, int64_t old, int64_t size) {
    const Parts parts(graph_);
    const bool changes_numbers = dice_.OneIn(3);
    for (TensorProto* other : parts.tensors) {
      for (int64_t& own : *other->mutable_dims()) {
        if (own == old && (old > 1 || other == &tensor || dice_.OneIn(2))) own = size;
      }
      if (changes_numbers) std::ranges::replace(*other->mutable_int64_data(), old, size);
    }

    for (NodeProto* node : parts.nodes) {
      for (AttributeProto& attribute : *node->mutable_attribute()) {
        if (changes_numbers && attribute.has_i() && attribute.i() == old) attribute.set_i(size);
        if (changes_numbers) std::ranges::replace(*attribute.mutable_ints(), old, size);
      }
    }
  }

  void ReplaceSize(TensorProto& tensor) {
    if (tensor.dims().empty()) return;

    const int64_t size = Size();
    Replace(tensor, dice_.Pick(tensor.dims()), size);
    if (size >= kHuge[0]) Replace(tensor, dice_.Pick(tensor.dims()), 0);
  }

  void ChangeRank(TensorProto& tensor) {
    auto& sizes = *tensor.mutable_dims();
    if (!sizes.empty() && dice_.OneIn(2)) {
      sizes.erase(sizes.begin() + dice_.Below(sizes.size()));
      return;
    }

    const int added = dice_.OneIn(16) ? 58 + dice_.Below(8) : 1;
    for (int axis = 0; axis < added; ++axis) sizes.Add(added > 1 ? 1 : 1 + dice_.Below(3));
    std::rotate(sizes.begin() + dice_.Below(sizes.size() - added + 1), sizes.end() - added,
                sizes.end());
  }

  void ChangeType(TensorProto& tensor) {
    const int old = tensor.data_type();
    const int type =
        1 + dice_.Below(dice_.OneIn(2) ? TensorProto::DOUBLE : TensorProto::DataType_MAX);
    const bool changes_all = !dice_.OneIn(3);
    for (TensorProto* other : Parts(graph_).tensors) {
      if (other == &tensor || (changes_all && other->data_type() == old))
        other->set_data_type(type);
    }
  }

  void ChangeElements(TensorProto& tensor) {
    if (tensor.data_type() == TensorProto::STRING) {
      ChangeList(*tensor.mutable_string_data(), [&](std::string& text) { ChangeText(text); });
    } else if (tensor.int64_data().empty()) {
      ChangeList(*tensor.mutable_double_data(), [&](double& number) { number = Real(); });
    } else {
      ChangeList(*tensor.mutable_int64_data(), [&](int64_t& number) { number = Integer(number); });
    }
  }

  // Gives a tensor's readers a view instead: channels-last, repeated, or backwards.
  void MakeView(TensorProto& tensor) {
    if (tensor.dims().empty() || tensor.name().empty() || graph_.node_size() >= kMostNodes) return;

    const std::string name = tensor.name();
    tensor.set_name(NewName());
    auto& sizes = *tensor.mutable_dims();
    const auto one = [&](int64_t integer) { return AddList({&integer, &integer + 1}); };

    if (dice_.OneIn(3) && sizes.size() > 1) {
      const int axis = dice_.OneIn(2) ? 1 : dice_.Below(sizes.size());
      std::rotate(sizes.begin() + axis, sizes.begin() + axis + 1, sizes.end());
      NodeProto& node = AddNode("Transpose", {tensor.name()}, name);
      auto& order = *NewAttribute(node, "perm", AttributeProto::INTS).mutable_ints();
      for (int other = 0; other < sizes.size(); ++other) order.Add(other);
      std::rotate(order.begin() + axis, order.end() - 1, order.end());
    } else if (dice_.OneIn(3)) {
      const std::string axis = one(dice_.Below(sizes.size()));
      AddNode("Slice", {tensor.name(), one(-1), one(INT64_MIN), axis, one(-1)}, name);
    } else {
      AddNode("Expand", {tensor.name(), AddList(sizes)}, name);
      for (int64_t& size : sizes) size = dice_.OneIn(3) ? size : 1;
    }
  }

  void Change(AttributeProto& attribute) {
    switch (attribute.type()) {
      case AttributeProto::INT:
        return attribute.set_i(dice_.OneIn(3) ? attribute.i() == 0 : Integer(attribute.i()));
      case AttributeProto::FLOAT:
        return attribute.set_f(static_cast<float>(Real()));
      case AttributeProto::STRING:
        return ChangeText(*attribute.mutable_s());
      case AttributeProto::INTS:
        return ChangeList(*attribute.mutable_ints(), [&](int64_t& item) { item = Integer(item); });
      case AttributeProto::FLOATS:
        return ChangeList(*attribute.mutable_floats(), [&](float& item) { item = Real(); });
      case AttributeProto::STRINGS:
        return ChangeList(*attribute.mutable_strings(), [&](std::string& item) {
          item = dice_.Pick(attribute.strings());
          if (dice_.OneIn(4)) ChangeText(item);
        });
      default:
        return;
    }
  }

  void ChangeAttribute(NodeProto& node) {
    auto& attributes = *node.mutable_attribute();
    if (attributes.empty()) return AddAttribute(node);

    if (dice_.OneIn(8)) {
      attributes.erase(attributes.begin() + dice_.Below(attributes.size()));
    } else {
      Change(dice_.Pick(attributes));
    }
  }

  const onnx::OpSchema* SchemaOf(const NodeProto& node) const {
    static Schemas schemas;
    int64_t version = kNewestVersion;
    for (const onnx::OperatorSetIdProto& opset : sketch_.opset_import()) {
      if (opset.domain() == node.domain()) version = opset.version();
    }
    return schemas.Find(OpOf(node), static_cast<int>(version));
  }

  template <typename Map>
  const typename Map::mapped_type& AnyOf(const Map& map) {
    return std::next(map.begin(), dice_.Below(map.size()))->second;
  }

  void AddAttribute(NodeProto& node) {
    const onnx::OpSchema* schema = SchemaOf(node);
    const auto& known = known_attributes[OpOf(node)];

    if (!known.empty() && (!schema || dice_.OneIn(2))) {
      const AttributeProto& example = AnyOf(known);
      NewAttribute(node, example.name(), example.type()) = example;
    } else if (schema && !schema->attributes().empty()) {
      const onnx::OpSchema::Attribute& formal = AnyOf(schema->attributes());
      AttributeProto& attribute = NewAttribute(node, formal.name, formal.type);
      for (int changes = dice_.OneIn(2) ? 1 : 2 + dice_.Below(6); changes > 0; --changes) {
        if (formal.type == AttributeProto::INTS) {
          attribute.add_ints(dice_.OneIn(4) ? Integer() : 1 + dice_.Below(3));
        } else {
          Change(attribute);
        }
      }
    }
  }

  void ChangeInputs(NodeProto& node) {
    ChangeList(*node.mutable_input(), [&](std::string& name) {
      if (dice_.OneIn(3) || graph_.initializer().empty()) {
        name.clear();
      } else if (dice_.OneIn(2)) {
        name = dice_.OneIn(2) ? AnyValue() : dice_.Pick(graph_.initializer()).name();
      } else {
        TensorProto copy = dice_.Pick(graph_.initializer());
        copy.set_name(name = NewName());
        *graph_.add_initializer() = std::move(copy);
      }
    });
  }

  void ChangeOutputs(NodeProto& node) {
    auto& outputs = *node.mutable_output();
    if (outputs.empty() || dice_.OneIn(2)) {
      node.add_output(NewName());
    } else if (dice_.OneIn(2)) {
      outputs.RemoveLast();
    } else {
      std::string& name = dice_.Pick(outputs);
      name = name.empty() ? NewName() : "";
    }
  }

  void ChangeOperator(NodeProto& node) {
    static const std::vector<OperatorRow> rows = cpu::AllOperators();
    const std::string op(dice_.Pick(rows).op);
    const size_t dot = op.rfind('.');
    node.set_domain(dot == std::string::npos ? "" : op.substr(0, dot));
    node.set_op_type(op.substr(dot + 1));

    const onnx::OpSchema* schema = SchemaOf(node);
    if (!schema) return;

    auto& attributes = *node.mutable_attribute();
    for (int index = attributes.size(); index-- > 0;) {
      if (!schema->attributes().contains(attributes[index].name())) {
        attributes.DeleteSubrange(index, 1);
      }
    }
    while (node.input_size() > schema->max_input()) node.mutable_input()->RemoveLast();
    while (node.output_size() > schema->max_output()) node.mutable_output()->RemoveLast();
  }

  // A reader decides where a result is written, whether it is fused, and whether it decides shapes.
  void AddReader(NodeProto& node) {
    constexpr const char* kUnary[] = {"Relu",    "Shape",   "Transpose",
                                      "Flatten", "Softmax", "NonZero"};
    constexpr const char* kBinary[] = {"Add", "Mul", "Div", "Expand", "Reshape"};
    if (node.output().empty() || graph_.node_size() >= kMostNodes) return;

    const std::string value = dice_.Pick(node.output());
    if (dice_.OneIn(3)) {
      AddNode(dice_.Pick(kUnary), {value}, NewName());
    } else if (dice_.OneIn(2)) {
      AddNode(dice_.Pick(kBinary), {AnyValue(), value}, NewName());
    } else {
      NodeProto& concat = AddNode("Concat", {value, AnyValue()}, NewName());
      NewAttribute(concat, "axis", AttributeProto::INT).set_i(dice_.Below(4) > 0);
    }
  }

  onnx::ModelProto& sketch_;
  GraphProto& graph_;
  Dice dice_;
};

size_t Store(const onnx::ModelProto& sketch, uint8_t* data, size_t most_bytes) {
  const bool fits = sketch.SerializeToArray(data, static_cast<int>(most_bytes));
  return fits ? sketch.ByteSizeLong() : 0;
}

}  // namespace

void LearnFrom(onnx::ModelProto& sketch) {
  if (!is_learning) return;

  for (const NodeProto* node : Parts(*sketch.mutable_graph()).nodes) {
    for (const AttributeProto& attribute : node->attribute()) {
      const std::string key = attribute.name() + "=" + attribute.s();
      if (!attribute.has_g()) known_attributes[OpOf(*node)].try_emplace(key, attribute);
    }
  }
}

}  // namespace ortolan::fuzz

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most_bytes,
                                          unsigned seed) {
  onnx::ModelProto sketch;
  if (!sketch.ParseFromArray(data, static_cast<int>(size))) return 0;

  ortolan::fuzz::Mutator(sketch, seed).Mutate();
  return ortolan::fuzz::Store(sketch, data, most_bytes);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size,
                                            const uint8_t* second, size_t second_size,
                                            uint8_t* data, size_t most_bytes, unsigned seed) {
  // Few graphs fit together, so most of the time goes to other changes.
  onnx::ModelProto sketch;
  onnx::ModelProto other;
  if (seed % 8 != 0 || !sketch.ParseFromArray(first, static_cast<int>(first_size)) ||
      !other.ParseFromArray(second, static_cast<int>(second_size))) {
    return 0;
  }

  ortolan::fuzz::Mutator(sketch, seed).Append(*other.mutable_graph());
  return ortolan::fuzz::Store(sketch, data, most_bytes);
}
