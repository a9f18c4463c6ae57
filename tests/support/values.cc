#include <cmath>
#include <numeric>
#include <random>

#include "base/error.h"
#include "support/harness.h"

namespace ortolan::test {
namespace {

using testing::AssertionFailure;
using testing::AssertionResult;
using testing::AssertionSuccess;

bool IsNear(double found, double expected, double tolerance) {
  if (std::isnan(expected)) return std::isnan(found);
  if (std::isinf(expected)) return found == expected;
  return std::abs(found - expected) <= tolerance * std::max(1.0, std::abs(expected));
}

std::string Spell(const Tensor& tensor, int64_t index) {
  if (tensor.type() == kString) return Quoted(tensor.data<Text>()[index].view());
  return IsFloat(tensor.type()) ? Message(tensor.Number(index)) : Message(tensor.Integer(index));
}

AssertionResult NearTensors(const Tensor& found, const Tensor& expected, double tolerance) {
  if (found.type() != expected.type() || found.shape() != expected.shape()) {
    return AssertionFailure() << Message("found ", found, ", expected ", expected);
  }
  if (Identical(found, expected)) return AssertionSuccess();

  const bool is_exact = !IsFloat(found.type()) && (tolerance == 0 || found.type() == kString);
  const Tensor a = is_exact ? found : found.ConvertedTo(kFloat64);
  const Tensor b = is_exact ? expected : expected.ConvertedTo(kFloat64);
  for (int64_t index = 0; index < found.size(); ++index) {
    const auto element = [&](const Tensor& tensor) {
      return Tensor(tensor.type(), {}, tensor.data<std::byte>() + index * SizeOf(tensor.type()));
    };
    if (is_exact ? Identical(element(a), element(b))
                 : IsNear(a.data<double>()[index], b.data<double>()[index], tolerance)) {
      continue;
    }
    return AssertionFailure() << Message("element ", index, " of ", found, " is ",
                                         Spell(found, index), ", expected ",
                                         Spell(expected, index));
  }
  return AssertionSuccess();
}

}  // namespace

Tensor Numbers(ElementType type, Extents shape, const std::vector<double>& elements) {
  return Tensor::List(elements).ConvertedTo(type).Reshaped(std::move(shape));
}

Tensor Floats(Extents shape, const std::vector<double>& elements) {
  return Numbers(kFloat32, std::move(shape), elements);
}

Tensor Int64s(Extents shape, const std::vector<int64_t>& elements) {
  return Tensor::List(elements).Reshaped(std::move(shape));
}

Tensor Int64s(const std::vector<int64_t>& list) { return Tensor::List(list); }

Tensor Strings(Extents shape, const std::vector<std::string>& elements) {
  const Tensor tensor(kString, {std::ssize(elements)});
  for (int64_t index = 0; index < tensor.size(); ++index) tensor.SetText(index, elements[index]);
  return tensor.Reshaped(std::move(shape));
}

Tensor Iota(Extents shape, ElementType type) {
  std::vector<double> elements(ElementCount(shape));
  std::iota(elements.begin(), elements.end(), 0);
  return Numbers(type, std::move(shape), elements);
}

Tensor Random(Extents shape, int seed, double low, double high, ElementType type) {
  std::mt19937 generator(seed);
  std::vector<double> elements(ElementCount(shape));
  for (double& element : elements) {
    element = low + (high - low) * std::ldexp(static_cast<double>(generator()), -32);
    if (!IsFloat(type)) element = std::floor(element);
  }
  return Numbers(type, std::move(shape), elements);
}

AssertionResult Near(const Value& found, const Value& expected, double tolerance) {
  const bool is_sequence = found.kind() == Value::Kind::kSequence;
  if (found.kind() != expected.kind() ||
      (is_sequence && found.items().size() != expected.items().size())) {
    return AssertionFailure() << Message("found ", found, ", expected ", expected);
  }

  if (found.is_tensor()) return NearTensors(found.tensor(), expected.tensor(), tolerance);
  if (found.kind() == Value::Kind::kMap) {
    const AssertionResult keys = NearTensors(found.keys(), expected.keys(), 0);
    return keys ? NearTensors(found.values(), expected.values(), tolerance) : keys;
  }
  for (size_t index = 0; is_sequence && index < found.items().size(); ++index) {
    AssertionResult item = Near(found.items()[index], expected.items()[index], tolerance);
    if (!item) return item << " in item " << index;
  }
  return AssertionSuccess();
}

AssertionResult Same(const Value& found, const Value& expected) { return Near(found, expected, 0); }

AssertionResult FailsWith(std::string_view text, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(text) != std::string_view::npos) {
      return AssertionSuccess();
    }
    return AssertionFailure() << "the message is: " << error.what();
  }
  return AssertionFailure() << "nothing failed";
}

}  // namespace ortolan::test
