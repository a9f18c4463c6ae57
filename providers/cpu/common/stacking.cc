#include "cpu/common/stacking.h"

#include "base/copy/copy.h"
#include "execute/operands.h"

namespace ortolan::cpu {
namespace {

Extents Without(Extents list, int axis) {
  list.erase(list.begin() + axis);
  return list;
}

Extents ShapeOfNoParts(const ValueType& part_type, int64_t axis) {
  if (!part_type.shape) return Extents(axis < 0 ? -axis - 1 : axis, 0);

  Extents shape;
  for (const Dim dim : *part_type.shape) shape.push_back(dim.known() ? dim.value() : 0);
  return shape;
}

// Only a part that certainly adds something binds the result to its size.
Dim CommonSize(Dim first, bool first_binds, Dim second, bool second_binds) {
  if (first_binds && !(second_binds && second.known())) return first;
  return second_binds || first == second ? second : Dim::Opaque('c', first, second);
}

}  // namespace

Tensor Unstack(const Tensor& tensor, int axis, int64_t index, mlas::Workers& workers) {
  const ElementType type = tensor.type();
  const Extents shape = Without(tensor.shape(), axis);
  if (tensor.size() == 0) return {type, shape, tensor.data(), tensor.storage()};

  const Extents strides = RowMajorStrides(tensor.shape());
  const std::byte* first = tensor.data<std::byte>() + index * strides[axis] * SizeOf(type);
  if (axis == 0) return {type, shape, first, tensor.storage()};

  Tensor part(type, shape);
  PlanCopy(shape, {type, Without(strides, axis)}, {type, RowMajorStrides(shape)})(
      first, part.mutable_data(), workers);
  return part;
}

Tensor Stack(std::span<const Tensor> parts, int64_t axis, const ValueType& part_type,
             mlas::Workers& workers) {
  NormalizeAxis(axis, kMaxRank);
  const ElementType type = part_type.element;
  const Extents part_shape = parts.empty() ? ShapeOfNoParts(part_type, axis) : parts[0].shape();
  for (const Tensor& part : parts) {
    if (part.shape() != part_shape) {
      Fail("a scan output must keep its shape, and goes from ", parts[0], " to ", part);
    }
  }

  const int position = NormalizeAxis(axis, static_cast<int>(part_shape.size()) + 1);
  Extents shape = part_shape;
  shape.insert(shape.begin() + position, std::ssize(parts));
  Tensor whole(type, shape);
  if (whole.size() == 0) return whole;

  const Extents strides = RowMajorStrides(shape);
  const Copier copy =
      PlanCopy(part_shape, {type, RowMajorStrides(part_shape)}, {type, Without(strides, position)});
  auto* place = whole.mutable_data<std::byte>();
  for (const Tensor& part : parts) {
    copy(part.data(), place, workers);
    place += strides[position] * SizeOf(type);
  }
  return whole;
}

ValueType StackedType(const ValueType& part_type, int64_t axis) {
  if (!part_type.is_tensor()) Fail("a scan output must be a tensor, and is ", part_type);
  if (!part_type.shape) return part_type;

  Shape shape = *part_type.shape;
  for (Dim& dim : shape) dim = dim.known() ? dim : Dim::Unknown();
  shape.insert(shape.begin() + NormalizeAxis(axis, static_cast<int>(shape.size()) + 1),
               Dim::Unknown());
  return ValueType::OfTensor(part_type.element, std::move(shape));
}

bool AppendShape(Shape& whole, const Shape& part, int axis) {
  if (part[axis] == 0) return true;
  if (whole[axis] == 0) {
    whole = part;
    return true;
  }

  const bool both_bind = whole[axis].known() && part[axis].known();
  Shape joined = whole;
  for (int other = 0; other < std::ssize(whole); ++other) {
    if (other != axis && both_bind && Differ(whole[other], part[other])) return false;
    joined[other] = CommonSize(whole[other], whole[axis].known(), part[other], part[axis].known());
  }
  joined[axis] = whole[axis] + part[axis];
  whole = std::move(joined);
  return true;
}

}  // namespace ortolan::cpu
