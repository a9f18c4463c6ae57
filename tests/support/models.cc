#include "execute/observer.h"
#include "session/session.h"
#include "support/harness.h"

namespace ortolan::test {
namespace {

class CallRecorder final : public Observer {
 public:
  void Observe(const CallReport& report) override {
    calls += Message(calls.empty() ? "" : " ", report.op);
  }

  std::string calls;
};

// Wide enough for sums that are taken in another order, and for one rounding of a narrow float.
double ToleranceFor(const Value& value) {
  if (!value.is_tensor()) return 1e-4;
  const ElementType type = value.tensor().type();
  if (!IsFloat(type)) return 0;
  return BitsOf(type) >= 32 ? 1e-4 : type == kFloat16 ? 2e-3 : 2e-2;
}

void ExpectAgreement(const Values& found, const Values& expected, const std::string& how) {
  for (size_t index = 0; index < expected.size(); ++index) {
    EXPECT_TRUE(Near(found[index], expected[index], ToleranceFor(expected[index])))
        << "output " << index << " " << how;
  }
}

std::string_view TypeName(ElementType type) {
  return type == kFloat32 ? "float" : type == kFloat64 ? "double" : ToString(type);
}

// The value's type in ONNX's text syntax. Only the rank of a shape is given.
std::string TypeText(const Value& value, bool with_rank = true) {
  if (value.kind() == Value::Kind::kSequence) {
    return Message("seq(", value.items().empty() ? "float[]" : TypeText(value.items()[0], false),
                   ")");
  }
  if (value.kind() == Value::Kind::kMap) {
    return Message("map(", TypeName(value.keys().type()), ", ", TypeName(value.values().type()),
                   ")");
  }

  const Tensor& tensor = value.tensor();
  const std::vector<std::string> dimensions(with_rank ? tensor.rank() : 0, "?");
  const bool is_scalar = with_rank && tensor.rank() == 0;
  return Message(TypeName(tensor.type()), is_scalar ? "" : Message(dimensions));
}

std::string Joined(const std::vector<std::string>& names) {
  const std::string list = Message(names);
  return list.substr(1, list.size() - 2);
}

enum class Way { kFed, kConstant, kReversed };

Tensor Reversed(const Tensor& tensor) {
  const TestModel model(Message("g (", TypeText(tensor), " x) => (y) { y = Transpose(x) }"),
                        {.opset = 25, .session = {.thread_count = 1}});
  return model.Run({tensor})[0].tensor();
}

Values RunOneWay(const std::string& node, const Values& inputs, ModelSetup setup, Way way) {
  std::vector<std::string> declarations;
  std::vector<std::string> arguments;
  std::string prelude;
  Values fed;

  for (size_t index = 0; index < inputs.size(); ++index) {
    const Value& input = inputs[index];
    const std::string name = Message("x", index);
    arguments.push_back(input.is_none() ? R"("")" : name);
    if (input.is_none()) continue;

    if (way == Way::kConstant && index > 0 && input.is_tensor()) {
      setup.constants.emplace_back(name, input.tensor());
    } else if (way == Way::kReversed && input.is_tensor() && input.tensor().rank() > 1 &&
               input.tensor().type() < kBfloat16) {
      declarations.push_back(Message(TypeText(input), " reversed", index));
      prelude += Message(name, " = Transpose(reversed", index, ")\n");
      fed.emplace_back(Reversed(input.tensor()));
    } else {
      declarations.push_back(Message(TypeText(input), " ", name));
      fed.push_back(input);
    }
  }

  std::vector<std::string> outputs;
  for (int index = 0; index < setup.outputs; ++index) outputs.push_back(Message("y", index));
  setup.session.thread_count = way == Way::kReversed ? 2 : 1;
  const std::string text =
      Message("g (", Joined(declarations), ") => (", Joined(outputs), ") {\n", prelude,
              Joined(outputs), " = ", node, "(", Joined(arguments), ")\n}");
  return TestModel(text, setup).Run(std::move(fed));
}

}  // namespace

TestModel::TestModel(const std::string& text, const ModelSetup& setup) {
  const std::string bytes = Serialize(text, setup);
  session_ = Session::FromBytes(std::as_bytes(std::span(bytes)), setup.session);
}

TestModel::~TestModel() = default;

Values TestModel::Run(Values inputs) const {
  inputs.resize(std::max(inputs.size(), session_->inputs().size()));
  Values outputs(session_->outputs().size());
  session_->Run(inputs, outputs);
  return outputs;
}

std::string TestModel::Calls(Values inputs) const {
  inputs.resize(std::max(inputs.size(), session_->inputs().size()));
  Values outputs(session_->outputs().size());
  CallRecorder recorder;
  session_->Run(inputs, outputs, {.observer = &recorder});
  return recorder.calls;
}

std::string CheckRewrite(const std::string& text, const Values& inputs, const ModelSetup& setup) {
  ModelSetup plain = setup;
  plain.session.optimization = OptimizationLevel::kNone;

  const TestModel model(text, setup);
  ExpectAgreement(model.Run(inputs), TestModel(text, plain).Run(inputs), "changes with rewrites");
  return model.Calls(inputs);
}

Values RunNode(const std::string& node, const Values& inputs, const ModelSetup& setup) {
  Values outputs = RunOneWay(node, inputs, setup, Way::kFed);
  ExpectAgreement(RunOneWay(node, inputs, setup, Way::kConstant), outputs,
                  "of " + node + " changes with constant inputs");
  ExpectAgreement(RunOneWay(node, inputs, setup, Way::kReversed), outputs,
                  "of " + node + " changes with strided inputs on two threads");
  return outputs;
}

Tensor Apply(const std::string& node, const Values& inputs, const ModelSetup& setup) {
  return RunNode(node, inputs, setup)[0].tensor();
}

}  // namespace ortolan::test
