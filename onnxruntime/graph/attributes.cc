#include "graph/attributes.h"

#include <algorithm>
#include <bit>

#include "base/error.h"

namespace ortolan {
namespace {

// In the order of Attribute::Content.
constexpr std::string_view kContentNames[] = {
    "an integer",       "a float",           "a string", "a tensor", "a list of integers",
    "a list of floats", "a list of strings", "a graph",  "a type"};

void RequireInRange(std::string_view name, int64_t number, IntRange range) {
  if (number >= range.least && number <= range.most) return;
  Fail(ErrorCode::kInvalidGraph, "attribute ", Quoted(name), " must be from ", range.least, " to ",
       range.most, ", and holds ", number);
}

bool SameBits(float a, float b) { return std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b); }

template <typename T>
bool SameContent(const T& a, const T& b) {
  if constexpr (std::is_same_v<T, Tensor>) {
    return Identical(a, b);
  } else if constexpr (std::is_same_v<T, float>) {
    return SameBits(a, b);
  } else if constexpr (std::is_same_v<T, std::vector<float>>) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(), SameBits);
  } else if constexpr (std::is_same_v<T, ValueType> || std::is_same_v<T, std::shared_ptr<Graph>>) {
    return false;
  } else {
    return a == b;
  }
}

}  // namespace

// Defined here so that the variant's copying and destruction are compiled once.
Attribute::Attribute(std::string attribute_name, Content attribute_content)
    : name(std::move(attribute_name)), content(std::move(attribute_content)) {}
Attribute::Attribute(const Attribute&) = default;
Attribute::Attribute(Attribute&&) noexcept = default;
Attribute& Attribute::operator=(const Attribute&) = default;
Attribute& Attribute::operator=(Attribute&&) noexcept = default;
Attribute::~Attribute() = default;

const Attribute* Attributes::Find(std::string_view name) const {
  for (const Attribute& attribute : list_) {
    if (attribute.name == name) return &attribute;
  }
  return nullptr;
}

template <typename T>
const T& Attributes::Get(std::string_view name) const {
  const Attribute* attribute = Find(name);
  if (!attribute) Fail(ErrorCode::kInvalidGraph, "attribute ", Quoted(name), " is missing");

  const T* content = std::get_if<T>(&attribute->content);
  if (!content) {
    const Attribute::Content expected(std::in_place_type<T>);
    Fail(ErrorCode::kInvalidGraph, "attribute ", Quoted(name), " must be ",
         kContentNames[expected.index()], ", and is ", kContentNames[attribute->content.index()]);
  }
  return *content;
}

int64_t Attributes::Int(std::string_view name) const { return Get<int64_t>(name); }

int64_t Attributes::Int(std::string_view name, int64_t fallback) const {
  return Has(name) ? Int(name) : fallback;
}

int64_t Attributes::IntIn(std::string_view name, IntRange range) const {
  RequireInRange(name, Int(name), range);
  return Int(name);
}

int64_t Attributes::IntIn(std::string_view name, IntRange range, int64_t fallback) const {
  return Has(name) ? IntIn(name, range) : fallback;
}

Extents Attributes::IntsIn(std::string_view name, IntRange range) const {
  Extents numbers = Ints(name);
  for (const int64_t number : numbers) RequireInRange(name, number, range);
  return numbers;
}

bool Attributes::Flag(std::string_view name, bool fallback) const {
  return Has(name) ? Int(name) != 0 : fallback;
}

float Attributes::Float(std::string_view name) const { return Get<float>(name); }

float Attributes::Float(std::string_view name, float fallback) const {
  return Has(name) ? Float(name) : fallback;
}

const std::string& Attributes::String(std::string_view name) const {
  return Get<std::string>(name);
}

std::string Attributes::String(std::string_view name, std::string_view fallback) const {
  return Has(name) ? String(name) : std::string(fallback);
}

Graph& Attributes::Body(std::string_view name) const { return *Get<std::shared_ptr<Graph>>(name); }

const ValueType& Attributes::Type(std::string_view name) const { return Get<ValueType>(name); }

ElementType Attributes::Element(std::string_view name, ElementType fallback) const {
  const bool required = fallback == ElementType::kUndefined;
  const int64_t number = required ? Int(name) : Int(name, 0);
  return number == 0 && !required ? fallback : ElementTypeFromOnnx(number);
}

int Attributes::IndexOfChoice(std::string_view name,
                              std::initializer_list<std::string_view> choices) const {
  if (!Has(name)) return 0;

  const auto* found = std::find(choices.begin(), choices.end(), String(name));
  if (found == choices.end()) {
    Fail(ErrorCode::kInvalidGraph, "attribute ", Quoted(name), " must be one of ", choices,
         ", and is ", Quoted(String(name)));
  }
  return static_cast<int>(found - choices.begin());
}

Extents Attributes::Ints(std::string_view name) const {
  return Has(name) ? Get<Extents>(name) : Extents();
}

std::span<const float> Attributes::Floats(std::string_view name) const {
  if (!Has(name)) return {};
  return Get<std::vector<float>>(name);
}

std::span<const std::string> Attributes::Strings(std::string_view name) const {
  if (!Has(name)) return {};
  return Get<std::vector<std::string>>(name);
}

Tensor Attributes::Data(std::string_view name) const {
  return Has(name) ? Get<Tensor>(name) : Tensor();
}

void Attributes::Set(std::string name, Attribute::Content content) {
  Erase(name);
  list_.emplace_back(std::move(name), std::move(content));
}

void Attributes::Erase(std::string_view name) {
  if (const Attribute* found = Find(name)) list_.erase(list_.begin() + (found - list_.data()));
}

bool Identical(const Attributes& a, const Attributes& b) {
  const auto is_in_b = [&](const Attribute& attribute) {
    const Attribute* other = b.Find(attribute.name);
    if (!other || other->content.index() != attribute.content.index()) return false;
    return std::visit(
        [&]<typename T>(const T& content) {
          return SameContent(content, std::get<T>(other->content));
        },
        attribute.content);
  };
  return a.attribute_list().size() == b.attribute_list().size() &&
         std::all_of(a.attribute_list().begin(), a.attribute_list().end(), is_in_b);
}

}  // namespace ortolan
