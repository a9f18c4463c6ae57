// The operators that look categories up, and those that take or make maps.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/hash_table.h"
#include "base/threads/parallel.h"
#include "cpu/ml/common.h"

namespace ortolan::cpu {
namespace {

// Finds the positions of keys in a list. All NaNs are one key, and of equal keys the last counts.
class KeyIndex {
 public:
  explicit KeyIndex(const Tensor& keys)
      : keys_(keys.ConvertedTo(Widened(keys.type()))),
        size_(keys.size()),
        slots_(SlotCount(size_), size_) {
    for (int64_t position = 0; position < size_; ++position) {
      slots_[SlotOf(keys_.data(), position)] = position;
    }
  }

  // The type in which keys are looked up: strings, float64 or int64.
  ElementType type() const { return keys_.type(); }
  int64_t size() const { return size_; }

  void RequireComparable(ElementType other) const {
    if ((other == ElementType::kString) != (type() == ElementType::kString)) {
      Fail("the input holds ", other, ", but the keys are ", type());
    }
  }

  // The position of keys[index], or size() if it is not in the list.
  int64_t Find(const void* keys, int64_t index) const { return slots_[SlotOf(keys, index)]; }

 private:
  // Every collision is a mispredicted branch, so a table that stays small is left nearly empty.
  static size_t SlotCount(size_t keys) {
    return std::bit_ceil(std::max(4 * keys + 1, std::min<size_t>(32 * keys, 2048)));
  }

  [[gnu::always_inline]] size_t SlotOf(const void* keys, int64_t index) const {
    const auto probe = [&](auto key_at) {
      const auto key = key_at(keys, index);
      const size_t mask = slots_.size() - 1;
      size_t slot = Hash()(key) & mask;
      while (slots_[slot] != size_ && key_at(keys_.data(), slots_[slot]) != key) {
        slot = (slot + 1) & mask;
      }
      return slot;
    };
    if (type() == ElementType::kString) {
      return probe(
          [](const void* list, int64_t i) { return static_cast<const Text*>(list)[i].view(); });
    }
    return probe([this](const void* list, int64_t i) { return NumberAt(list, i); });
  }

  static ElementType Widened(ElementType type) {
    if (type == ElementType::kString) return type;
    return IsFloat(type) ? ElementType::kFloat64 : ElementType::kInt64;
  }

  int64_t NumberAt(const void* keys, int64_t index) const {
    if (type() == ElementType::kInt64) return static_cast<const int64_t*>(keys)[index];
    const double key = static_cast<const double*>(keys)[index];
    return std::isnan(key) ? -1 : std::bit_cast<int64_t>(key + 0.0);
  }

  Tensor keys_;
  int64_t size_;
  std::vector<int64_t> slots_;  // An open hash table of positions, at most a quarter full.
};

constexpr int64_t kCostOfLookUp = 32;

void CopyElement(const Tensor& from, int64_t source, const Tensor& to, int64_t target) {
  const size_t width = SizeOf(to.type());
  std::memcpy(to.mutable_data<std::byte>() + target * width,
              from.data<std::byte>() + source * width, width);
}

Tensor Zeros(const Evaluation& evaluation, int64_t width) {
  Tensor row = evaluation.Allocate(0, {1, width});
  std::fill_n(row.mutable_data<std::byte>(), row.bytes(), std::byte{0});
  return row;
}

// The positions of a list's integers or strings in rising order.
std::vector<int64_t> SortedPositions(const Tensor& list) {
  std::vector<int64_t> positions(list.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::sort(positions, [&](int64_t a, int64_t b) {
    return list.type() == ElementType::kString ? list.data<Text>()[a] < list.data<Text>()[b]
                                               : list.data<int64_t>()[a] < list.data<int64_t>()[b];
  });
  return positions;
}

// Also CategoryMapper and the first LabelEncoder, which map strings and integers either way.
class LabelEncoder final : public Kernel {
 public:
  LabelEncoder(const Node& node, const Tensor& keys, Tensor values)
      : index_(keys), values_(std::move(values)), fallback_(ReadFallback(node, values_.type())) {
    if (keys.size() != values_.size()) {
      Fail("there are ", keys.size(), " keys, but ", values_.size(), " values");
    }
  }

  void InferTypes(TypeRule& rule) const override {
    index_.RequireComparable(rule.type(0));
    rule.SetType(0, values_.type());
  }

  void InferShapes(ShapeRule& rule) const override { rule.SetShape(0, rule.shape(0)); }

  Call Bind(Binding& binding) const override {
    binding.ReadAs(0, index_.type());
    return DispatchWidth(values_.type(), [&]<typename T>() -> Call {
      return [this, size = binding.size(0)](const Frame& frame) {
        ParallelRanges(frame.workers(), size, kCostOfLookUp, [&](int64_t begin, int64_t end, int) {
          const void* keys = frame.input(0);
          T* output = frame.output<T>();
          for (int64_t i = begin; i < end; ++i) {
            const int64_t position = index_.Find(keys, i);
            output[i] =
                *(position < index_.size() ? values_.data<T>() + position : fallback_.data<T>());
          }
        });
      };
    });
  }

 private:
  static Tensor ReadFallback(const Node& node, ElementType type) {
    Tensor fallback = FindList(node, {"default_tensor"});
    if (fallback) {
      if (fallback.size() != 1) Fail("default_tensor must have one element, but is ", fallback);
    } else if (type == ElementType::kString) {
      fallback = Tensor(type, {});
      fallback.SetText(0, node.String("default_string", "_Unused"));
    } else {
      fallback = IsFloat(type) ? Tensor::Scalar(node.Float("default_float", -0.0F))
                               : Tensor::Scalar(node.Int("default_int64", -1));
    }
    return fallback.ConvertedTo(type);
  }

  KeyIndex index_;
  Tensor values_;
  Tensor fallback_;
};

std::unique_ptr<Operator> MakeTwoWayEncoder(const Node& node, Tensor strings, Tensor integers) {
  if (node.input(0) == nullptr) Fail("the input is missing");
  if (node.input(0)->element() != ElementType::kString) std::swap(strings, integers);
  return std::make_unique<LabelEncoder>(node, strings, std::move(integers));
}

std::unique_ptr<Operator> MakeCategoryMapper(const Node& node) {
  return MakeTwoWayEncoder(node, RequireList(node, {"cats_strings"}),
                           RequireList(node, {"cats_int64s"}));
}

std::unique_ptr<Operator> MakeLabelEncoder(const Node& node) {
  if (const Tensor classes = FindList(node, {"classes_strings"})) {
    return MakeTwoWayEncoder(node, classes, Tensor::List(RowMajorOrder(classes.size())));
  }
  return std::make_unique<LabelEncoder>(
      node, RequireList(node, {"keys_strings", "keys_int64s", "keys_floats", "keys_tensor"}),
      RequireList(node, {"values_strings", "values_int64s", "values_floats", "values_tensor"}));
}

class OneHotEncoder final : public Kernel {
 public:
  explicit OneHotEncoder(const Node& node)
      : index_(RequireList(node, {"cats_strings", "cats_int64s"})),
        allows_unknown_(node.Flag("zeros", true)) {}

  void InferTypes(TypeRule& rule) const override {
    index_.RequireComparable(rule.type(0));
    rule.SetType(0, ElementType::kFloat32);
  }

  void InferShapes(ShapeRule& rule) const override {
    Shape shape = rule.shape(0);
    shape.push_back(index_.size());
    rule.SetShape(0, std::move(shape));
  }

  Call Bind(Binding& binding) const override {
    binding.ReadAs(0, index_.type());
    return [this, size = binding.size(0), width = index_.size()](const Frame& frame) {
      ParallelRanges(frame.workers(), size, kCostOfLookUp + width,
                     [&](int64_t begin, int64_t end, int) {
                       std::fill_n(frame.output<float>() + begin * width, (end - begin) * width, 0);
                       for (int64_t i = begin; i < end; ++i) {
                         const int64_t position = index_.Find(frame.input(0), i);
                         if (position < width) {
                           frame.output<float>()[i * width + position] = 1;
                         } else if (!allows_unknown_) {
                           Fail("element ", i, " of the input is in no category");
                         }
                       }
                     });
    };
  }

 private:
  KeyIndex index_;
  bool allows_unknown_;
};

const ValueType& MapType(const TypeRule& rule) {
  const ValueType& type = rule.value_type(0);
  if (type.kind != ValueType::Kind::kMap || !type.inner) Fail(rule.Describe(0), " is not a map");
  return type;
}

// Keys outside the vocabulary are dropped.
class DictVectorizer final : public DynamicKernel {
 public:
  explicit DictVectorizer(const Node& node)
      : index_(RequireList(node, {"string_vocabulary", "int64_vocabulary"})) {}

  void InferTypes(TypeRule& rule) const override {
    index_.RequireComparable(MapType(rule).element);
    rule.SetType(0, MapType(rule).inner->element);
  }

  void InferShapes(ShapeRule& rule) const override { rule.SetShape(0, {1, index_.size()}); }

  void Evaluate(const Evaluation& evaluation) const override {
    const Tensor keys = evaluation.value(0).keys().ConvertedTo(index_.type());
    const Tensor row = Zeros(evaluation, index_.size());
    const Tensor values = evaluation.value(0).values().ConvertedTo(row.type());
    for (int64_t entry = 0; entry < keys.size(); ++entry) {
      const int64_t position = index_.Find(keys.data(), entry);
      if (position < index_.size()) CopyElement(values, entry, row, position);
    }
  }

 private:
  KeyIndex index_;
};

class CastMap final : public DynamicKernel {
 public:
  explicit CastMap(const Node& node)
      : type_(kTypes[node.Choice("cast_to", {"TO_FLOAT", "TO_STRING", "TO_INT64"})]),
        is_sparse_(node.Choice("map_form", {"DENSE", "SPARSE"}) == 1),
        width_(node.IntIn("max_map", kNotNegative, 1)) {}

  void InferTypes(TypeRule& rule) const override { rule.SetType(0, type_); }

  void Evaluate(const Evaluation& evaluation) const override {
    const Tensor keys = evaluation.value(0).keys().ConvertedTo(ElementType::kInt64);
    const Tensor values = Cast(evaluation, evaluation.value(0).values());
    const Tensor row = Zeros(evaluation, is_sparse_ ? width_ : keys.size());
    if (type_ == ElementType::kString) {
      std::fill_n(row.mutable_data<Text>(), row.size(), evaluation.NewText("0.f"));
    }

    int64_t rank = 0;
    for (const int64_t entry : SortedPositions(keys)) {
      const int64_t position = is_sparse_ ? keys.data<int64_t>()[entry] : rank++;
      if (position < 0) Fail("a sparse map cannot have the key ", position);
      if (position < row.size()) CopyElement(values, entry, row, position);
    }
  }

 private:
  static constexpr ElementType kTypes[] = {ElementType::kFloat32, ElementType::kString,
                                           ElementType::kInt64};

  template <typename T>
  static T Parse(Text text) {
    const std::string characters = ToString(text);
    char* end = nullptr;
    T number;
    if constexpr (std::is_integral_v<T>) {
      number = std::strtoll(characters.c_str(), &end, 10);
    } else {
      number = std::strtof(characters.c_str(), &end);
    }
    if (end == characters.c_str()) Fail(Quoted(characters), " is not a number");
    return number;
  }

  Tensor Cast(const Evaluation& evaluation, const Tensor& values) const {
    if ((values.type() == ElementType::kString) == (type_ == ElementType::kString)) {
      return values.ConvertedTo(type_);
    }

    Tensor result(type_, values.shape());
    for (int64_t i = 0; i < values.size(); ++i) {
      if (type_ == ElementType::kString) {
        result.mutable_data<Text>()[i] = evaluation.NewText(std::to_string(values.Number(i)));
      } else if (type_ == ElementType::kInt64) {
        result.mutable_data<int64_t>()[i] = Parse<int64_t>(values.data<Text>()[i]);
      } else {
        result.mutable_data<float>()[i] = Parse<float>(values.data<Text>()[i]);
      }
    }
    return result;
  }

  ElementType type_;
  bool is_sparse_;
  int64_t width_;
};

// Keys are in rising order. All maps share one list of them, and one block of values.
class ZipMap final : public DynamicKernel {
 public:
  explicit ZipMap(const Node& node)
      : labels_(RequireList(node, {"classlabels_strings", "classlabels_int64s"})) {
    if (labels_.size() == 0) Fail("there are no class labels");

    const KeyIndex index(labels_);
    for (const int64_t column : SortedPositions(labels_)) {
      if (index.Find(labels_.data(), column) == column) columns_.push_back(column);
    }

    const Tensor keys(labels_.type(), {std::ssize(columns_)});
    for (int64_t i = 0; i < keys.size(); ++i) CopyElement(labels_, columns_[i], keys, i);
    keys_ = keys.Clone();
  }

  void InferTypes(TypeRule& rule) const override {
    const ValueType score = ValueType::OfTensor(ElementType::kFloat32);
    rule.SetType(0, ValueType::SequenceOf(ValueType::MapOf(keys_.type(), score)));
  }

  void Evaluate(const Evaluation& evaluation) const override {
    const Tensor& scores = evaluation.input(0);
    if (scores.rank() < 1 || scores.rank() > 2 || scores.shape().back() != labels_.size()) {
      Fail(evaluation.Describe(0), " does not have a column for each of ", labels_.size(),
           " labels");
    }

    const int64_t rows = scores.rank() == 2 ? scores.shape()[0] : 1;
    const Tensor block(ElementType::kFloat32, {rows, keys_.size()});
    auto* next = block.mutable_data<float>();
    std::vector<Value> maps;
    maps.reserve(rows);
    for (int64_t row = 0; row < rows; ++row) {
      maps.push_back(Value::Map(keys_, Tensor(block.type(), keys_.shape(), next, block.storage())));
      for (const int64_t column : columns_) {
        *next++ = scores.data<float>()[row * labels_.size() + column];
      }
    }
    evaluation.SetOutput(0, Value::Sequence(std::move(maps)));
  }

 private:
  Tensor labels_;
  Tensor keys_;
  std::vector<int64_t> columns_;  // For each key.
};

}  // namespace

OperatorRows CategoryOperators() {
  static constexpr OperatorRow kRows[] = {
      {"ai.onnx.ml.CastMap", Make<CastMap>},
      {"ai.onnx.ml.CategoryMapper", MakeCategoryMapper},
      {"ai.onnx.ml.DictVectorizer", Make<DictVectorizer>},
      {"ai.onnx.ml.LabelEncoder", MakeLabelEncoder},
      {"ai.onnx.ml.OneHotEncoder", Make<OneHotEncoder>},
      {"ai.onnx.ml.ZipMap", Make<ZipMap>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
