#include "capi/custom_ops/custom_operators.h"

#include <unwind.h>

#include <algorithm>
#include <optional>

#include "base/os/libraries.h"
#include "capi/boundary.h"
#include "capi/custom_ops/kernel.h"
#include "execute/provider.h"

struct OrtCustomOpDomain {
  std::string name;
  std::vector<const OrtCustomOp*> operators;
};

namespace ortolan::capi {
namespace {

// What an operator declares about its inputs, or about its outputs.
struct Signature {
  struct Parameter {
    ElementType type = ElementType::kUndefined;  // Undefined stands for any.
    bool is_optional = false;
  };

  // The last parameter of a variadic signature stands for all later operands.
  const Parameter& operator[](size_t index) const {
    return parameters[std::min(index, parameters.size() - 1)];
  }

  void CheckCount(const std::vector<Edge*>& operands, const char* kind) const;

  std::vector<Parameter> parameters;
  bool is_variadic = false;
  int least_variadic_count = 0;
};

void Signature::CheckCount(const std::vector<Edge*>& operands, const char* kind) const {
  if (!is_variadic && operands.size() > parameters.size()) {
    Fail(ErrorCode::kInvalidGraph, "the custom operator has ", parameters.size(), " ", kind,
         "s, and the node has ", operands.size());
  }
  const size_t least = parameters.size() + (is_variadic ? least_variadic_count - 1 : 0);
  for (size_t index = 0; index < least; ++index) {
    if (!(*this)[index].is_optional && (index >= operands.size() || !operands[index])) {
      Fail(ErrorCode::kInvalidGraph, "the custom operator needs ", kind, " ", index);
    }
  }
}

// An OrtCustomOp ends after the members that its version has.
struct Declaration {
  Declaration(const std::string& domain_name, const OrtCustomOp& custom);

  bool Covers(const Node& node) const {
    return node.op == full_name && node.version >= first_version && node.version <= last_version;
  }

  const OrtCustomOp* op;
  std::string domain;
  std::string full_name;  // As in Node::op.
  Signature inputs;
  Signature outputs;
  int first_version = 1;
  int last_version = kNewestOpset;
};

Signature ReadSignature(const OrtCustomOp& op, bool of_inputs) {
  const auto type_of = of_inputs ? op.GetInputType : op.GetOutputType;
  const size_t count = of_inputs ? op.GetInputTypeCount(&op) : op.GetOutputTypeCount(&op);

  Signature signature;
  for (size_t index = 0; index < count; ++index) {
    OrtCustomOpInputOutputCharacteristic kind = INPUT_OUTPUT_REQUIRED;
    if (op.version >= 8) {
      const auto kind_of = of_inputs ? op.GetInputCharacteristic : op.GetOutputCharacteristic;
      if (kind_of) kind = kind_of(&op, index);
    }
    const ONNXTensorElementDataType type = type_of(&op, index);
    signature.parameters.push_back(
        {type ? FromAbi(type) : ElementType::kUndefined, kind == INPUT_OUTPUT_OPTIONAL});
    signature.is_variadic = kind == INPUT_OUTPUT_VARIADIC;
  }

  if (signature.is_variadic && op.version >= 14) {
    const auto least = of_inputs ? op.GetVariadicInputMinArity : op.GetVariadicOutputMinArity;
    if (least) signature.least_variadic_count = std::max(least(&op), 0);
  }
  return signature;
}

Declaration::Declaration(const std::string& domain_name, const OrtCustomOp& custom)
    : op(&custom),
      domain(domain_name),
      inputs(ReadSignature(custom, true)),
      outputs(ReadSignature(custom, false)) {
  if (!domain.empty() && domain != "ai.onnx") full_name = domain + ".";
  full_name += Required(op->GetName(op), "the name of a custom operator");

  if (op->version >= 17 && op->GetStartVersion) first_version = op->GetStartVersion(op);
  if (op->version >= 17 && op->GetEndVersion) last_version = op->GetEndVersion(op);
}

// The first input that is not of the type declared for it.
std::optional<size_t> FindMismatch(const Signature& signature, const Node& node) {
  for (size_t index = 0; index < node.inputs().size() && !signature.parameters.empty(); ++index) {
    const ElementType declared = signature[index].type;
    const Edge* input = node.input(index);
    if (input && declared != ElementType::kUndefined && input->element() != declared) return index;
  }
  return std::nullopt;
}

class CustomKernel final : public DynamicKernel {
 public:
  CustomKernel(Declaration declaration, const Node& node, std::shared_ptr<const KernelHost> host)
      : declaration_(std::move(declaration)), op_(*declaration_.op), info_(node, std::move(host)) {
    info_.domain = declaration_.domain;
    info_.op = op_.GetName(&op_);
    info_.since_version = declaration_.first_version;
  }

  ~CustomKernel() override {
    if (is_created_ && op_.KernelDestroy) op_.KernelDestroy(state_);
  }

  // The kernel may keep state or have effects.
  Traits traits() const override { return {.is_random = true}; }

  void InferTypes(TypeRule& rule) const override {
    const std::vector<OrtTensorTypeAndShapeInfo> inferred = RunShapeRule();
    for (int index = 0; index < rule.output_count(); ++index) {
      ElementType type = declaration_.outputs[index].type;
      if (type == ElementType::kUndefined) {
        type = inferred[index].element ? FromAbi(inferred[index].element) : FreeInputType();
      }
      rule.SetType(index, type);
    }
  }

  void Prepare(Preparation&) override {
    const std::lock_guard lock(info_.host->creation_mutex);
    if (op_.version >= 16 && op_.CreateKernelV2) {
      ThrowIfFailed(op_.CreateKernelV2(&op_, &Api(), &info_, &state_));
    } else {
      state_ = Required(op_.CreateKernel, "CreateKernel")(&op_, &Api(), &info_);
    }
    is_created_ = true;
  }

  void Evaluate(const Evaluation& evaluation) const override {
    OrtKernelContext context(info_, evaluation);
    if (op_.version >= 16 && op_.KernelComputeV2) {
      ThrowIfFailed(op_.KernelComputeV2(state_, &context));
    } else {
      Required(op_.KernelCompute, "KernelCompute")(state_, &context);
    }
    context.Finish();
  }

 private:
  // Only the element types are used: plans are made from the shapes that the kernel really gives.
  std::vector<OrtTensorTypeAndShapeInfo> RunShapeRule() const {
    OrtShapeInferContext context = {info_};
    context.outputs.resize(info_.outputs.size());
    for (const OrtKernelInfo::Operand& input : info_.inputs) {
      context.inputs.push_back(Describe(input.type).tensor);
    }

    const bool has_rule = op_.version >= 17 && op_.InferOutputShapeFn;
    const bool knows_ranks = std::ranges::all_of(info_.inputs, [](const auto& input) {
      return input.type.shape || !input.type.is_defined();
    });
    if (has_rule && knows_ranks) ThrowIfFailed(op_.InferOutputShapeFn(&op_, &context));
    return context.outputs;
  }

  ElementType FreeInputType() const {
    for (size_t index = 0; index < info_.inputs.size(); ++index) {
      const ValueType& type = info_.inputs[index].type;
      if (declaration_.inputs[index].type == ElementType::kUndefined && type.is_defined()) {
        return type.element;
      }
    }
    Fail(ErrorCode::kInvalidGraph, "an output of any type needs an input of any type to take it ",
         "from, or an InferOutputShapeFn");
  }

  const Declaration declaration_;
  const OrtCustomOp& op_;
  OrtKernelInfo info_;
  void* state_ = nullptr;
  bool is_created_ = false;
};

class CustomProvider final : public Provider {
 public:
  CustomProvider(std::vector<Declaration> declarations, std::shared_ptr<const KernelHost> host)
      : declarations_(std::move(declarations)), host_(std::move(host)) {}

  std::string_view name() const override { return "custom"; }

  bool Knows(const Node& node) const override {
    return std::ranges::any_of(declarations_,
                               [&](const auto& known) { return known.Covers(node); });
  }

  // One name may be registered several times, for different types.
  std::unique_ptr<Operator> Create(const Node& node) const override {
    const Declaration* rejected = nullptr;
    for (const Declaration& declaration : declarations_) {
      if (!declaration.Covers(node)) continue;
      if (FindMismatch(declaration.inputs, node)) {
        rejected = &declaration;
        continue;
      }
      declaration.inputs.CheckCount(node.inputs(), "input");
      declaration.outputs.CheckCount(node.outputs(), "output");
      return std::make_unique<CustomKernel>(declaration, node, host_);
    }
    if (!rejected || node.definition) return nullptr;

    const size_t index = *FindMismatch(rejected->inputs, node);
    Fail(ErrorCode::kInvalidGraph, "the custom operator takes ", rejected->inputs[index].type,
         " as input ", index, ", and found ", node.input(index)->type);
  }

 private:
  std::vector<Declaration> declarations_;
  std::shared_ptr<const KernelHost> host_;
};

// A kernel may throw. Its exception is then carried by the system's unwinder into frames that use
// our private copy, which sets up its table of register sizes only when it first walks the stack.
void PrepareForForeignExceptions() {
  _Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_END_OF_STACK; }, nullptr);
}

void CreateCustomOpDomain(std::string_view name, OrtCustomOpDomain*& out) {
  out = new OrtCustomOpDomain{std::string(name)};
}

void CustomOpDomain_Add(OrtCustomOpDomain& domain, const OrtCustomOp& op) {
  if (!op.GetName || !op.GetInputTypeCount || !op.GetOutputTypeCount || !op.GetInputType ||
      !op.GetOutputType) {
    Fail("a custom operator must give its name, and the count and types of its inputs and outputs");
  }
  domain.operators.push_back(&op);
}

void AddCustomOpDomain(OrtSessionOptions& options, OrtCustomOpDomain& domain) {
  options.custom_domains.push_back(&domain);
}

// A registration that fails leaves nothing behind, since its library is about to be closed.
void Register(OrtSessionOptions& options, void* library, const char* function) {
  const auto entry = reinterpret_cast<RegisterCustomOpsFn>(os::FindSymbol(library, function));
  if (!entry) Fail(ErrorCode::kFail, "cannot find the function ", function, " among the exports");

  PrepareForForeignExceptions();
  OrtSessionOptions extended = options;
  ThrowIfFailed(entry(&extended, &ApiBase()));
  options = std::move(extended);
}

using Library = std::unique_ptr<void, void (*)(void*)>;

// A library of operators may keep the first table of functions that it is given, as
// onnxruntime-extensions does. It would then hand our objects to the other engine's functions.
void RefuseIfBoundElsewhere(void* library) {
  for (const char* name : {"libonnxruntime.so", "onnxruntime_pybind11_state"}) {
    const std::string engine = os::FindFileBoundTo(library, name);
    if (engine.empty()) continue;
    Fail(ErrorCode::kFail, "the operator library is bound to another engine in this process, ",
         engine, ", and can serve only one");
  }
}

Library OpenAndRegister(OrtSessionOptions& options, const char* path) {
  Library library(os::OpenLibrary(path), os::CloseLibrary);
  if (!library) Fail(ErrorCode::kFail, "cannot load the operator library: ", os::LibraryError());
  try {
    RefuseIfBoundElsewhere(library.get());
    Register(options, library.get(), "RegisterCustomOps");
  } catch (...) {
    RethrowWithContext(path);
  }
  return library;
}

void RegisterCustomOpsLibrary(OrtSessionOptions& options, const char& path, void*& handle) {
  handle = OpenAndRegister(options, &path).release();
}

void RegisterCustomOpsLibrary_V2(OrtSessionOptions& options, const char& path) {
  std::shared_ptr<void> library = OpenAndRegister(options, &path);
  options.custom_libraries.push_back(std::move(library));
}

void RegisterCustomOpsUsingFunction(OrtSessionOptions& options, const char& function) {
  Register(options, /*library=*/nullptr, &function);
}

}  // namespace

std::shared_ptr<const Provider> MakeCustomProvider(const OrtSessionOptions& options,
                                                   const OrtLogger& logger) {
  PrepareForForeignExceptions();

  std::vector<Declaration> declarations;
  for (const OrtCustomOpDomain* domain : options.custom_domains) {
    for (const OrtCustomOp* op : domain->operators) {
      const char* provider =
          op->GetExecutionProviderType ? op->GetExecutionProviderType(op) : nullptr;
      if (!provider || std::string_view(provider) == kCpuProviderName) {
        declarations.emplace_back(domain->name, *op);
      }
    }
  }

  const auto host = std::make_shared<KernelHost>();
  host->logger = logger;
  host->config = options.config;
  host->libraries = options.custom_libraries;
  return std::make_shared<CustomProvider>(std::move(declarations), host);
}

void ServeCustomOperators(OrtApi& api) {
  ORTOLAN_SERVE(CreateCustomOpDomain);
  ORTOLAN_SERVE_WITH(ReleaseCustomOpDomain, Release<OrtCustomOpDomain>);
  ORTOLAN_SERVE(CustomOpDomain_Add);
  ORTOLAN_SERVE(AddCustomOpDomain);
  ORTOLAN_SERVE(RegisterCustomOpsLibrary);
  ORTOLAN_SERVE(RegisterCustomOpsLibrary_V2);
  ORTOLAN_SERVE(RegisterCustomOpsUsingFunction);
}

}  // namespace ortolan::capi
