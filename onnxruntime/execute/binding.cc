#include "execute/binding.h"

#include "base/memory/block.h"

namespace ortolan {
namespace {

size_t ScratchSize(uint64_t bytes) {
  if (bytes > kMostTensorBytes) Fail("scratch memory of ", bytes, " bytes is too large");
  return AlignUp(bytes);
}

}  // namespace

Binding::Binding(std::span<const Operand> inputs, std::span<const Placement* const> placements,
                 std::span<Operand> outputs, int worker_count, Requests& requests)
    : Operands(inputs, outputs),
      placements_(placements),
      worker_count_(worker_count),
      requests_(requests) {
  requests.inputs.resize(inputs.size());
  for (int index = 0; index < input_count(); ++index) {
    Requests::Input& request = requests.inputs[index];
    request.is_read = has_input(index);
    if (!has_input(index)) continue;

    request.type = type(index);
    request.shape = placements[index]->shape;
    request.strides = RowMajorStrides(request.shape);
  }

  requests.outputs.resize(outputs.size());
  for (int index = 0; index < output_count(); ++index) {
    if (!has_output(index)) continue;

    const std::optional<Shape>& shape = outputs[index].type.shape;
    std::optional<Extents> extents = shape ? ToExtents(*shape) : std::nullopt;
    if (!extents) Fail("the inputs do not give output ", index, " a shape");
    ByteSize(output_type(index), *extents);

    Requests::Output& request = requests.outputs[index];
    request.type = output_type(index);
    request.strides = RowMajorStrides(*extents);
    request.shape = std::move(*extents);
  }
}

const Placement& Binding::placement(int input) const {
  Input(input);
  return *placements_[input];
}

Requests::Output& Binding::output_request(int output) const {
  Output(output);
  return requests_.outputs[output];
}

const Extents& Binding::shape(int input) const { return placement(input).shape; }

const Extents& Binding::output_shape(int output) const { return output_request(output).shape; }

const Extents& Binding::strides(int input) const { return placement(input).strides; }

void Binding::ReadAs(int input, ElementType type) {
  if (has_input(input)) requests_.inputs[input].type = type;
}

void Binding::WriteAs(int output, ElementType type) {
  if (has_output(output)) requests_.outputs[output].type = type;
}

ElementType Binding::ComputeInFloat() {
  const bool is_double = has_input(0) && type(0) == ElementType::kFloat64;
  const ElementType compute = is_double ? ElementType::kFloat64 : ElementType::kFloat32;

  for (int input = 0; input < input_count(); ++input) {
    if (has_input(input) && IsFloat(type(input))) ReadAs(input, compute);
  }
  for (int output = 0; output < output_count(); ++output) {
    if (has_output(output) && IsFloat(output_type(output))) WriteAs(output, compute);
  }
  return compute;
}

Extents Binding::ReadStrided(int input) {
  // A conversion copies anyway, and leaves no gaps.
  if (placement(input).type != requests_.inputs[input].type) {
    return ReadInOrder(input, order(input));
  }
  return requests_.inputs[input].strides = strides(input);
}

Extents Binding::ReadInOrder(int input, const AxisOrder& order) {
  const Extents packed = PackedStrides(shape(input), order);
  return requests_.inputs[input].strides = packed;
}

Extents Binding::WriteInOrder(int output, const AxisOrder& order) {
  return output_request(output).strides = PackedStrides(output_shape(output), order);
}

int64_t Binding::ReadChannelsLast(int input) {
  RequireRank(input, 2, kMaxRank);
  const Extents& image = shape(input);
  const AxisOrder channels_last = ChannelsLastOrder(image.size());

  // The innermost axis that counts pixels tells how far apart they lie now.
  Extents widened = image;
  for (const int64_t axis : channels_last) {
    if (axis != 1 && image[axis] > 1) widened[1] = strides(input)[axis];
  }
  if (widened[1] > image[1] && placement(input).type == requests_.inputs[input].type &&
      SameLayout(image, strides(input), PackedStrides(widened, channels_last))) {
    ReadStrided(input);
    return widened[1];
  }

  ReadInOrder(input, channels_last);
  return image[1];
}

int64_t Binding::WriteChannelsLast(int output) {
  WriteInOrder(output, ChannelsLastOrder(output_shape(output).size()));
  return output_shape(output)[1];
}

int64_t Binding::WriteChannelsSpaced() {
  if (requests_.offered_pixel_stride == 0) return WriteChannelsLast();

  Extents whole = output_shape();
  whole[1] = requests_.offered_pixel_stride;
  output_request(0).strides = PackedStrides(whole, ChannelsLastOrder(whole.size()));
  requests_.takes_offer = true;
  return whole[1];
}

void Binding::Ignore(int input) {
  if (has_input(input)) requests_.inputs[input].is_read = false;
}

void Binding::View(int output, int input, Extents strides, int64_t offset) {
  if (!has_output(output)) return;

  // A float16 value that is held as float32 can be viewed as it is, unless it must be copied
  // anyway.
  Requests::Input& source = requests_.inputs[input];
  const bool keeps_type = source.type == type(input) && source.type == output_type(output);
  if (keeps_type && SameLayout(source.shape, source.strides, placement(input).strides)) {
    source.type = placement(input).type;
  }

  Requests::Output& request = output_request(output);
  request.type = source.type;
  request.strides = std::move(strides);
  request.view_of = input;
  request.view_offset = offset;
}

void Binding::AllowInPlace(int output, int input) {
  if (input < 32 && has_input(input)) output_request(output).may_overwrite |= uint32_t{1} << input;
}

Scratch Binding::ReserveScratch(uint64_t bytes) {
  const Scratch part{.offset = requests_.scratch_bytes};
  requests_.scratch_bytes = ScratchSize(uint64_t{part.offset} + ScratchSize(bytes));
  return part;
}

Scratch Binding::ReserveWorkerScratch(uint64_t bytes_per_worker) {
  const size_t stride = ScratchSize(bytes_per_worker);
  return {ReserveScratch(uint64_t{stride} * worker_count_).offset, stride};
}

void Binding::Report(std::string method, double operations, mlas::Arithmetic arithmetic) {
  requests_.arithmetic = arithmetic;
  requests_.method = std::move(method);
  requests_.operations = operations;
}

}  // namespace ortolan
