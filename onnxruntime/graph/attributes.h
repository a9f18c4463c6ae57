// The named settings of a node.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/value.h"

namespace ortolan {

class Graph;

struct Attribute {
  using Content = std::variant<int64_t, float, std::string, Tensor, Extents, std::vector<float>,
                               std::vector<std::string>, std::shared_ptr<Graph>, ValueType>;

  Attribute(std::string attribute_name, Content attribute_content);
  Attribute(const Attribute&);
  Attribute(Attribute&&) noexcept;
  Attribute& operator=(const Attribute&);
  Attribute& operator=(Attribute&&) noexcept;
  ~Attribute();

  std::string name;
  Content content;
};

// The numbers that an integer attribute may hold. The default bound suits counts and distances, so
// that the product of two cannot overflow.
struct IntRange {
  int64_t least;
  int64_t most = INT32_MAX;
};
inline constexpr IntRange kPositive = {1};
inline constexpr IntRange kNotNegative = {0};

// Each getter fails if the attribute has another type, or is absent and has no fallback.
class Attributes {
 public:
  Attributes() = default;
  Attributes(std::initializer_list<Attribute> list) : list_(list) {}

  bool Has(std::string_view name) const { return Find(name) != nullptr; }
  const Attribute* Find(std::string_view name) const;

  int64_t Int(std::string_view name) const;
  int64_t Int(std::string_view name, int64_t fallback) const;
  bool Flag(std::string_view name, bool fallback = false) const;
  float Float(std::string_view name) const;
  float Float(std::string_view name, float fallback) const;
  const std::string& String(std::string_view name) const;
  std::string String(std::string_view name, std::string_view fallback) const;
  Graph& Body(std::string_view name) const;
  const ValueType& Type(std::string_view name) const;

  // These also fail on a number outside the range.
  int64_t IntIn(std::string_view name, IntRange range) const;
  int64_t IntIn(std::string_view name, IntRange range, int64_t fallback) const;
  Extents IntsIn(std::string_view name, IntRange range) const;

  // An integer that names an element type; 0 counts as absent.
  ElementType Element(std::string_view name, ElementType fallback = ElementType::kUndefined) const;

  // The position among `choices` of a string attribute, whose default is the first of them:
  //   mode_ = node.Choice<Mode>("mode", {"constant", "reflect", "edge"});
  template <typename Enum = int>
  Enum Choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
    return static_cast<Enum>(IndexOfChoice(name, choices));
  }

  // These are empty, or no tensor, if the attribute is absent.
  Extents Ints(std::string_view name) const;
  std::span<const float> Floats(std::string_view name) const;
  std::span<const std::string> Strings(std::string_view name) const;
  Tensor Data(std::string_view name) const;

  void Set(std::string name, Attribute::Content content);
  void Erase(std::string_view name);

  const std::vector<Attribute>& attribute_list() const { return list_; }

 private:
  template <typename T>
  const T& Get(std::string_view name) const;
  int IndexOfChoice(std::string_view name, std::initializer_list<std::string_view> choices) const;

  std::vector<Attribute> list_;
};

// Whether both hold the same names with the same contents. Graphs and types never compare equal.
bool Identical(const Attributes& a, const Attributes& b);

}  // namespace ortolan
