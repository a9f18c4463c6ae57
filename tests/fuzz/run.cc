// Makes a model of a sketch, loads it, and runs it at two sets of shapes. Any error is fine, but a
// result must be readable and of the type that the session declared.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <thread>

#include "allocation_cap.h"
#include "base/conformity.h"
#include "base/copy/convert.h"
#include "base/threads/thread_pool.h"
#include "cpu/cpu_provider.h"
#include "cpu/tensor/element_copies.h"
#include "import/types.h"
#include "session/session.h"
#include "sketch.h"

namespace ortolan::fuzz {
namespace {

using enum ElementType;

// An operator's work is a low power of the memory that it takes, so these bound work that is merely
// large. What still takes long is then a fault.
constexpr int64_t kMostElements = 1 << 16;
constexpr size_t kLargestBlock = 2 << 20;

// Only a body can repeat without end, and it must heed a cancellation.
class Watchdog {
 public:
  Watchdog() {
    std::thread([this] {
      for (uint64_t seen = 0;; seen = runs_) {
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        if (seen == runs_) cancelled_ = true;
      }
    }).detach();
  }

  RunOptions StartRun() {
    ++runs_;
    cancelled_ = false;
    return {.cancelled = &cancelled_};
  }

 private:
  std::atomic<uint64_t> runs_ = 0;
  std::atomic<bool> cancelled_ = false;
};

// Says at the end which operators were in no model that ran.
struct Census {
  ~Census() {
    std::vector<std::string_view> missed;
    for (const OperatorRow& row : cpu::AllOperators()) {
      if (!ran.contains(std::string(row.op))) missed.push_back(row.op);
    }
    std::fprintf(stderr, "%s\n", Message("Operators that never ran: ", missed).c_str());
  }

  std::set<std::string> ran;
};

// `count` elements of a list, which is repeated from position `first` on.
template <typename T, typename List>
Tensor Repeated(const List& list, int64_t count, int first) {
  Tensor tensor(kTypeOf<T>, {count});
  for (int64_t index = 0; index < count; ++index) {
    tensor.mutable_data<T>()[index] = list.empty() ? T{} : list[(first + index) % list.size()];
  }
  return tensor;
}

Tensor MakeTensor(const onnx::TensorProto& sketch, int first = 0) {
  const ElementType type = ElementTypeFromOnnx(sketch.data_type());
  const Extents shape(sketch.dims().begin(), sketch.dims().end());
  const int64_t count = ByteSize(type, shape) / SizeOf(type);
  if (count > kMostElements) Fail("the sketch is too large");

  if (type == kString) {
    const auto& strings = sketch.string_data();
    const Tensor tensor(type, shape);
    for (int64_t index = 0; index < count && !strings.empty(); ++index) {
      tensor.SetText(index, strings[(first + index) % strings.size()]);
    }
    return tensor;
  }

  // A caller's true may be any byte but zero.
  const ElementType part = type == kBool ? kUint8 : cpu::PartType(type);
  const int64_t parts = count * SizeOf(type) / SizeOf(part);
  const Tensor numbers = sketch.int64_data().empty()
                             ? Repeated<double>(sketch.double_data(), parts, first)
                             : Repeated<int64_t>(sketch.int64_data(), parts, first);
  const Tensor converted = numbers.ConvertedTo(part);
  return {type, shape, converted.data(), converted.storage()};
}

// Writes a tensor's elements out, as a model holds them.
void Fill(onnx::TensorProto& sketch) {
  const Tensor tensor = MakeTensor(sketch);
  sketch.clear_int64_data();
  sketch.clear_double_data();
  sketch.clear_string_data();

  if (tensor.type() == kString) {
    for (const Text text : tensor.elements<Text>()) sketch.add_string_data(ToString(text));
    return;
  }
  std::string& bytes = *sketch.mutable_raw_data();
  bytes.resize(PackedByteSize(tensor.type(), tensor.size()));
  PackElements(tensor.type(), tensor.data(), bytes.data(), tensor.size());
}

// One input of the model, with its value in each of the two runs.
struct Feed {
  ValueType type;
  Value values[2];
};

// The container that `form` names, around tensors.
void Wrap(const onnx::TypeProto& form, Feed& feed, Dice& dice) {
  if (form.has_optional_type()) {
    Wrap(form.optional_type().elem_type(), feed, dice);
    feed.type = ValueType::OptionalOf(feed.type);
    if (dice.OneIn(2)) dice.Pick(feed.values) = {};
  } else if (form.has_sequence_type()) {
    feed.type = ValueType::SequenceOf(WithoutShapes(feed.type));
    std::vector<Value> others(dice.Below(3), feed.values[1]);
    if (dice.OneIn(2)) others.push_back(feed.values[0]);
    feed.values[0] = Value::Sequence({feed.values[0], feed.values[0]});
    feed.values[1] = Value::Sequence(std::move(others));
  } else if (form.has_map_type()) {
    onnx::TensorProto keys;
    keys.set_data_type(form.map_type().key_type());
    for (const int64_t key : {1, 0, 3, dice.Below(9) - 2}) keys.add_int64_data(key);
    for (const char* key : {"a", "b", "", "1"}) keys.add_string_data(key);

    feed.type = ValueType::MapOf(ElementTypeFromOnnx(keys.data_type()), WithoutShapes(feed.type));
    for (Value& value : feed.values) {
      const int64_t count = value.tensor().size();
      keys.clear_dims();
      keys.add_dims(count);
      value = Value::Map(MakeTensor(keys), value.tensor().Reshaped({count}));
    }
  }
}

class Trial {
 public:
  explicit Trial(const onnx::ModelProto& sketch) : model_(sketch), dice_(sketch.model_version()) {
    onnx::GraphProto& graph = *model_.mutable_graph();
    ChooseInputs(graph);
    ChooseOutputs(graph);
    for (onnx::TensorProto* tensor : Parts(graph).tensors) Fill(*tensor);
  }

  // Returns whether a run gave results.
  bool Run() {
    static Watchdog& watchdog = *new Watchdog;
    const std::string bytes = model_.SerializeAsString();
    const SessionOptions options = ChooseOptions();

    const AllocationCap cap(kLargestBlock);
    const auto session = Session::FromBytes(std::as_bytes(std::span(bytes)), options);

    bool ran = false;
    for (const int turn : {0, 1}) {
      std::vector<Value> inputs;
      for (const Feed& feed : feeds_) inputs.push_back(feed.values[turn]);
      std::vector<Value> outputs(session->outputs().size());
      try {
        session->Run(inputs, outputs, watchdog.StartRun());
      } catch (const Error&) {
        continue;
      }

      ran = true;
      for (size_t index = 0; index < outputs.size(); ++index) {
        Check(outputs[index], session->outputs()[index]);
      }
    }
    return ran;
  }

 private:
  enum class Declared { kSizes, kRank, kNothing };

  void ChooseInputs(onnx::GraphProto& graph) {
    google::protobuf::RepeatedPtrField<onnx::ValueInfoProto> containers;
    google::protobuf::RepeatedPtrField<onnx::TensorProto> tensors;
    containers.Swap(graph.mutable_input());
    tensors.Swap(graph.mutable_initializer());

    // As in real models, the first is usually fed and the others are often constant.
    const int fed_in_four = dice_.Below(5);
    const auto declared = static_cast<Declared>(dice_.Below(5) / 2);
    for (int index = 0; index < tensors.size(); ++index) {
      const onnx::TensorProto& tensor = tensors[index];
      const auto container = std::ranges::find(containers, tensor.name(), NameOf);
      const bool is_fed = index == 0 ? !dice_.OneIn(8) : dice_.Below(4) < fed_in_four;
      if (!is_fed && container == containers.end()) {
        *graph.add_initializer() = tensor;
        continue;
      }

      Feed& feed = feeds_.emplace_back(MakeFeed(tensor, declared));
      if (container != containers.end()) Wrap(container->type(), feed, dice_);
      onnx::ValueInfoProto& input = *graph.add_input();
      input.set_name(tensor.name());
      WriteType(feed.type, *input.mutable_type());
    }
  }

  static const std::string& NameOf(const onnx::ValueInfoProto& port) { return port.name(); }

  // In the second run one size becomes another in all inputs, so that they may still fit together.
  Feed MakeFeed(const onnx::TensorProto& sketch, Declared declared) {
    constexpr int64_t kNewSizes[] = {0, 1, 2, 3, 5, 8, 19, 50};
    if (old_size_ < 0 && !sketch.dims().empty()) {
      old_size_ = dice_.Pick(sketch.dims());
      new_size_ = dice_.OneIn(3) ? old_size_ ^ 1 : dice_.Pick(kNewSizes);
    }

    onnx::TensorProto resized = sketch;
    Shape shape;
    for (int64_t& size : *resized.mutable_dims()) {
      const bool changes = size == old_size_ && !dice_.OneIn(8);
      shape.push_back(changes || declared != Declared::kSizes ? Dim::Unknown() : size);
      if (changes) size = new_size_;
    }

    const bool hides_rank = declared == Declared::kNothing && dice_.OneIn(2);
    if (hides_rank && dice_.OneIn(4)) resized.add_dims(1);

    const Extents sizes(resized.dims().begin(), resized.dims().end());
    if (static_cast<uint64_t>(ElementCount(sizes)) > kMostElements) resized = sketch;

    const Tensor first = MakeTensor(sketch);
    const ValueType type = ValueType::OfTensor(first.type(), shape);
    return {hides_rank ? WithoutShapes(type) : type, {first, MakeTensor(resized, dice_.OneIn(4))}};
  }

  // Whatever no later node reads, and now and then something that one does.
  void ChooseOutputs(onnx::GraphProto& graph) {
    std::set<std::string> read = {""};
    for (const onnx::NodeProto& node : graph.node()) {
      read.insert(node.input().begin(), node.input().end());
    }

    for (const onnx::NodeProto& node : graph.node()) {
      for (const std::string& name : node.output()) {
        if (!read.contains(name) || (!name.empty() && dice_.OneIn(16))) {
          graph.add_output()->set_name(name);
        }
      }
    }
  }

  SessionOptions ChooseOptions() {
    static const auto& pool = *new auto(std::make_shared<ThreadPool>(3, /*spin=*/false));

    SessionOptions options = {.thread_count = 1};
    if (dice_.OneIn(4)) options.workers = pool;
    if (dice_.OneIn(4)) options.optimization = OptimizationLevel::kNone;
    return options;
  }

  static void Check(const Value& value, const Port& port) {
    if (!IsOfType(value, port.type)) {
      std::fprintf(stderr, "%s\n", Message(port.name, " is ", value, ", not ", port.type).c_str());
      std::abort();
    }

    // A copy reads every element, and every character.
    if (value.is_tensor()) value.tensor().Clone();
  }

  onnx::ModelProto model_;
  Dice dice_;
  std::vector<Feed> feeds_;
  int64_t old_size_ = -1;
  int64_t new_size_ = 0;
};

void Try(onnx::ModelProto& sketch) {
  static Census census;
  try {
    if (!Trial(sketch).Run()) return;
  } catch (const Error& error) {
    if (std::getenv("ORTOLAN_FUZZ_VERBOSE")) std::fprintf(stderr, "%s\n", error.what());
    return;
  } catch (const std::bad_alloc&) {
    return;
  }

  for (const onnx::NodeProto& node : sketch.graph().node()) {
    census.ran.insert(Message(node.domain(), node.domain().empty() ? "" : ".", node.op_type()));
  }
}

}  // namespace
}  // namespace ortolan::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  onnx::ModelProto sketch;
  if (!sketch.ParseFromArray(data, static_cast<int>(size))) return -1;

  ortolan::fuzz::LearnFrom(sketch);
  ortolan::fuzz::Try(sketch);
  return 0;
}
