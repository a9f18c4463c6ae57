// Changes of element type.
#include <charconv>
#include <cmath>

#include "absl/strings/numbers.h"
#include "base/copy/copy.h"
#include "execute/operator.h"

namespace ortolan::cpu {
namespace {

using enum ElementType;

// The type in which numbers pass to and from text.
ElementType TextualType(ElementType type) {
  if (IsFloat(type)) return ArithmeticType(type);
  return type == kUint64 ? kUint64 : kInt64;
}

// A float gets the fewest digits that read back as the same number.
template <typename T>
std::string_view Print(T number, char (&characters)[32]) {
  if constexpr (std::is_integral_v<T>) {
    return {characters, std::to_chars(characters, std::end(characters), number).ptr};
  } else {
    if (std::isnan(number)) return "NaN";
    if (std::isinf(number)) return number > 0 ? "INF" : "-INF";

    const bool is_plain = number == 0 || (std::abs(number) >= T{1e-4} && std::abs(number) < 1e16);
    const auto format = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
    return {characters, std::to_chars(characters, std::end(characters), number, format).ptr};
  }
}

// Reads whole numbers as such, since a float64 would lose the low bits of large ones.
void Parse(std::string_view text, ElementType type, void* element) {
  const absl::string_view characters(text.data(), text.size());
  int64_t integer = 0;
  uint64_t natural = 0;
  double real = 0;
  if (IsInteger(type) && absl::SimpleAtoi(characters, &integer)) {
    FindConverter(kInt64, type)(&integer, element, 1);
  } else if (IsInteger(type) && absl::SimpleAtoi(characters, &natural)) {
    FindConverter(kUint64, type)(&natural, element, 1);
  } else if (absl::SimpleAtod(characters, &real)) {
    FindConverter(kFloat64, type)(&real, element, 1);
  } else {
    Fail("the string ", Quoted(text), " is not a number");
  }
}

// Copies the input, as one type, to the output, as another, in the order that it has.
Call BindCopy(Binding& binding, ElementType from, ElementType to, Narrowing narrowing = {}) {
  Copier copy = PlanCopy(binding.shape(0), {from, binding.ReadStrided(0)},
                         {to, binding.WriteInOrder(0, binding.order(0))}, narrowing);
  return [copy = std::move(copy)](const Frame& frame) {
    copy(frame.input(0), frame.output(), frame.workers());
  };
}

// Cast, and CastLike, which takes the type from its second input.
class Cast final : public Kernel {
 public:
  explicit Cast(const Node& node)
      : target_(node.op == "Cast" ? ElementTypeFromOnnx(node.Int("to")) : kUndefined),
        narrowing_{node.Flag("saturate", true),
                   node.Choice<Narrowing::Rounding>("round_mode", {"up", "down", "nearest"})} {}

  Traits traits() const override { return {.measured_inputs = InputSet(1)}; }

  void InferTypes(TypeRule& rule) const override {
    rule.SetType(0, target_ != kUndefined ? target_ : rule.type(1));
  }

  void InferShapes(ShapeRule& rule) const override {
    rule.SetShape(0, rule.shape(0));

    const bool keeps_numbers =
        rule.output_type() == kInt64 && (rule.type(0) == kInt64 || rule.type(0) == kInt32);
    if (!keeps_numbers || rule.rank(0) > 1 || rule.constant(0)) return;
    if (std::optional<Shape> contents = rule.Dims(0)) rule.SetContents(0, std::move(*contents));
  }

  Call Bind(Binding& binding) const override {
    const ElementType from = binding.type(0);
    const ElementType to = binding.output_type();
    binding.Ignore(1);

    // A 16-bit float is often held as float32 already. Where it is not, the planner converts it.
    const bool only_widens = (from == kFloat16 || from == kBfloat16) && to == kFloat32;
    if (from == to || only_widens) {
      binding.ReadAs(0, to);
      binding.View(0, 0, binding.ReadStrided(0));
      return {};
    }
    if (from == kString) return BindParsing(binding);
    if (to == kString) return BindPrinting(binding);
    return BindCopy(binding, from, to, narrowing_);
  }

 private:
  Call BindParsing(Binding& binding) const {
    const ElementType to = binding.output_type();
    const ElementType parsed = IsInteger(to) ? TextualType(to) : kFloat64;
    const Converter convert = FindConverter(parsed, to, narrowing_);

    return [=, count = binding.size(0)](const Frame& frame) {
      for (int64_t index = 0; index < count; ++index) {
        alignas(int64_t) std::byte number[sizeof(int64_t)];
        Parse(frame.input<Text>(0)[index].view(), parsed, number);
        convert(number, frame.output<std::byte>() + index * SizeOf(to), 1);
      }
    };
  }

  static Call BindPrinting(Binding& binding) {
    const ElementType type = TextualType(binding.type(0));
    binding.ReadAs(0, type);

    return Dispatch<float, double, int64_t, uint64_t>(type, [&]<typename T>() -> Call {
      return [count = binding.size(0)](const Frame& frame) {
        for (int64_t index = 0; index < count; ++index) {
          char characters[32];
          frame.output<Text>()[index] = frame.NewText(Print(frame.input<T>(0)[index], characters));
        }
      };
    });
  }

  ElementType target_;
  Narrowing narrowing_;
};

class BitCast final : public Kernel {
 public:
  explicit BitCast(const Node& node) : target_(ElementTypeFromOnnx(node.Int("to"))) {}

  void InferTypes(TypeRule& rule) const override {
    const ElementType source = rule.type(0);
    if (BitsOf(source) != BitsOf(target_) || source == kString || target_ == kString) {
      Fail("the bits of ", rule.Describe(0), ", cannot be read as ", target_);
    }
    rule.SetType(0, target_);
  }

  void InferShapes(ShapeRule& rule) const override { rule.SetShape(0, rule.shape(0)); }

  Call Bind(Binding& binding) const override {
    return BindCopy(binding, CarrierOf(binding.type(0)), CarrierOf(target_));
  }

 private:
  // The type to copy the bits as. A conversion extends the sign of an integer narrower than a byte,
  // or takes it back, and leaves nothing but 0 and 1 in a bool.
  ElementType CarrierOf(ElementType type) const {
    if (target_ == kBool) return type == kBool ? kBool : kUint8;
    if (BitsOf(type) >= 8 || BitsOf(type) == 6) return target_;
    return type == kFloat4E2M1 ? kUint4 : type;
  }

  ElementType target_;
};

}  // namespace

OperatorRows CastOperators() {
  static constexpr OperatorRow kRows[] = {
      {"BitCast", Make<BitCast>},
      {"Cast", Make<Cast>},
      {"CastLike", Make<Cast>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
