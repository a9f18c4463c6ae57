// A group as one step of a plan.
#include "partition/group.h"

namespace ortolan {
namespace {

// A group that its plug-in has bound, with the plug-in's own buffers if it has such.
class BoundGroup {
 public:
  explicit BoundGroup(const Group& group) : group_(group), plugin_(group.plugin()) {}

  ~BoundGroup() {
    if (is_bound_ && plugin_.table.ReleaseBound) plugin_.table.ReleaseBound(bound_);
    for (void* buffer : buffers_) plugin_.table.Free(plugin_.state, buffer);
  }

  // `border_bytes` has the sizes of the inputs, then of the outputs.
  void Bind(std::span<OrtolanTensor> tensors, std::vector<size_t> border_bytes) {
    plugin_.Check(plugin_.table.Bind(group_.compiled(), tensors.data(), &bound_), "bind a group");
    is_bound_ = true;

    bytes_ = std::move(border_bytes);
    addresses_.resize(bytes_.size());
    buffers_.reserve(bytes_.size());
    for (size_t index = 0; plugin_.table.Allocate && index < bytes_.size(); ++index) {
      plugin_.Check(plugin_.table.Allocate(plugin_.state, bytes_[index], &addresses_[index]),
                    "allocate");
      buffers_.push_back(addresses_[index]);
    }
  }

  void Run(const Frame& frame) {
    const OrtolanProvider& table = plugin_.table;
    const size_t inputs = group_.view().inputs().size();

    for (size_t index = 0; index < bytes_.size(); ++index) {
      if (!table.Allocate) {
        addresses_[index] =
            index < inputs ? const_cast<void*>(frame.input(index)) : frame.output(index - inputs);
      } else if (index < inputs) {
        plugin_.Check(
            table.Upload(plugin_.state, frame.input(index), buffers_[index], bytes_[index]),
            "upload");
      }
    }

    plugin_.Check(table.Run(bound_, addresses_.data(), addresses_.data() + inputs), "run a group");

    for (size_t index = inputs; index < buffers_.size(); ++index) {
      plugin_.Check(table.Download(plugin_.state, buffers_[index], frame.output(index - inputs),
                                   bytes_[index]),
                    "download");
    }
  }

 private:
  const Group& group_;
  const Plugin& plugin_;
  void* bound_ = nullptr;
  bool is_bound_ = false;
  std::vector<size_t> bytes_;
  std::vector<void*> buffers_;
  std::vector<void*> addresses_;
};

class GroupKernel final : public Kernel {
 public:
  explicit GroupKernel(std::shared_ptr<const Group> group)
      : group_(std::move(group)),
        inputs_(group_->view().inputs()),
        outputs_(group_->view().outputs()) {}

  Traits traits() const override { return {.has_exclusive_call = true}; }

  // A group is made after the analysis, so this sees only concrete shapes.
  void InferShapes(ShapeRule& rule) const override {
    std::vector<Extents> inputs;
    for (int index = 0; index < rule.input_count(); ++index) {
      inputs.push_back(*ToExtents(rule.shape(index)));
    }

    const std::vector<Extents> shapes = group_->Shapes(inputs);
    for (int index = 0; index < rule.output_count(); ++index) {
      rule.SetShape(index, ToShape(shapes[outputs_[index]]));
    }
  }

  Call Bind(Binding& binding) const override {
    std::vector<Extents> inputs;
    for (int index = 0; index < binding.input_count(); ++index) {
      inputs.push_back(binding.shape(index));
    }
    const std::vector<Extents> shapes = group_->Shapes(inputs);

    try {
      return BindOnPlugin(binding, shapes);
    } catch (const Error& error) {
      group_->plugin().FallBack(error);
    }
    binding.Report("on the CPU");
    return [this, shapes](const Frame& frame) { RunOnCpu(frame, shapes); };
  }

 private:
  ElementType TypeOf(int32_t value) const {
    return static_cast<ElementType>(group_->view().graph().values[value].element_type);
  }

  Call BindOnPlugin(Binding& binding, const std::vector<Extents>& shapes) const {
    std::vector<OrtolanTensor> tensors;
    for (const Extents& shape : shapes) tensors.push_back({shape.size(), shape.data(), 0});

    std::vector<size_t> border_bytes;
    for (const std::span<const int32_t> border : {inputs_, outputs_}) {
      for (const int32_t value : border) {
        border_bytes.push_back(ByteSize(TypeOf(value), shapes[value]));
      }
    }
    const auto bound = std::make_shared<BoundGroup>(*group_);
    bound->Bind(tensors, std::move(border_bytes));

    for (int index = 0; index < binding.input_count(); ++index) {
      const OrtolanTensor& tensor = tensors[inputs_[index]];
      if (tensor.channels_last) binding.ReadInOrder(index, ChannelsLastOrder(tensor.rank));
    }
    for (int index = 0; index < binding.output_count(); ++index) {
      const OrtolanTensor& tensor = tensors[outputs_[index]];
      if (tensor.channels_last) binding.WriteInOrder(index, ChannelsLastOrder(tensor.rank));
    }
    binding.Report(Message(group_->view().graph().node_count, " nodes"));

    return [bound](const Frame& frame) { bound->Run(frame); };
  }

  void RunOnCpu(const Frame& frame, const std::vector<Extents>& shapes) const {
    std::vector<Tensor> values(shapes.size());
    for (size_t index = 0; index < inputs_.size(); ++index) {
      const int32_t value = inputs_[index];
      values[value] = Tensor(TypeOf(value), shapes[value], frame.input(index));
    }

    group_->RunOnCpu(values, frame.workers());
    for (size_t index = 0; index < outputs_.size(); ++index) {
      const Tensor& result = values[outputs_[index]];
      if (result.size() > 0) std::memcpy(frame.output(index), result.data(), result.bytes());
    }
  }

  std::shared_ptr<const Group> group_;
  std::span<const int32_t> inputs_;
  std::span<const int32_t> outputs_;
};

}  // namespace

std::unique_ptr<Operator> MakeGroupKernel(std::shared_ptr<const Group> group) {
  return std::make_unique<GroupKernel>(std::move(group));
}

}  // namespace ortolan
