// Operators on weights that stay quantized in blocks: MatMulNBits and GatherBlockQuantized.
#include <algorithm>
#include <bit>

#include "absl/hash/hash.h"
#include "base/copy/convert.h"
#include "base/threads/parallel.h"
#include "cpu/quantized/scales.h"
#include "cpu/tensor/element_copies.h"
#include "mlas/quantized/block_gemm.h"

namespace ortolan::cpu {
namespace {

using enum ElementType;

int64_t ReadBits(const Node& node) {
  const int64_t bits = node.Int("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) Fail("bits must be 2, 4 or 8, but is ", bits);
  return bits;
}

int CodeAt(const uint8_t* stream, int64_t index, int64_t bits) {
  return stream[index * bits / 8] >> index * bits % 8 & ((1 << bits) - 1);
}

// Stands for a tensor that goes into packed weights, in the name by which nodes and sessions share
// those. It takes two unrelated hashes, so that a collision is out of the question.
std::string Fingerprint(const Tensor& tensor) {
  if (!tensor) return "none";
  const std::string_view contents(tensor.data<char>(), tensor.bytes());
  return Message(absl::HashOf(contents), "/", std::hash<std::string_view>()(contents));
}

class MatMulNBits final : public Kernel {
 public:
  explicit MatMulNBits(const Node& node)
      : depth_(node.IntIn("K", kNotNegative)),
        columns_(node.IntIn("N", kNotNegative)),
        bits_(ReadBits(node)),
        block_size_(node.IntIn("block_size", kNotNegative)),
        quantizes_left_(node.Int("accuracy_level", 0) == kByteAccuracy) {
    if (block_size_ < 16 || !std::has_single_bit(static_cast<uint64_t>(block_size_))) {
      Fail("block_size must be a power of two of at least 16, but is ", block_size_);
    }
    if (node.Flag("weight_prepacked")) Fail("weights that are packed for a GPU are not supported");
  }

  void InferTypes(TypeRule& rule) const override {
    RequireFloats(rule, {0, kScales, kBias});
    rule.RequireType(kCodes, kUint8);
    if (rule.has_input(kZeroPoints) && rule.type(kZeroPoints) != kUint8) {
      RequireFloats(rule, {kZeroPoints});
    }
    if (rule.has_input(kGroups)) rule.RequireType(kGroups, kInt32);
    CheckWeights(rule);
    rule.SetType(0, rule.type(0));
  }

  void InferShapes(ShapeRule& rule) const override {
    CheckWeights(rule);
    rule.RequireRank(0, 1, kMaxRank);
    Shape shape = rule.shape(0);
    if (Differ(shape.back(), depth_)) Fail(rule.Describe(0), ", must end in an axis of K=", depth_);
    shape.back() = columns_;
    rule.SetShape(0, std::move(shape));
  }

  void Prepare(Preparation& preparation) override {
    const auto is_known = [&](int input) {
      return !preparation.has_input(input) || preparation.constant(input);
    };
    if (!is_known(kCodes) || !is_known(kScales) || !is_known(kZeroPoints) || !is_known(kGroups)) {
      return;
    }
    if (depth_ == 0 || columns_ == 0) return;

    const mlas::BlockFormat format = FormatOf(preparation);
    const Tensor scales = preparation.constant(kScales)->ConvertedTo(kFloat32);
    Tensor zero_points =
        preparation.has_input(kZeroPoints) ? *preparation.constant(kZeroPoints) : Tensor();
    if (format.zero_points == mlas::BlockZeroPoints::kFloats) {
      zero_points = zero_points.ConvertedTo(kFloat32);
    }
    const Tensor groups =
        preparation.has_input(kGroups) ? preparation.constant(kGroups)->Aligned() : Tensor();

    const std::string name =
        Message("blocks ", bits_, " ", block_size_, " ", columns_, " ", Fingerprint(scales), " ",
                Fingerprint(zero_points), " ", Fingerprint(groups));

    packed_ = preparation.Pack(kCodes, name, mlas::PackedBlockBytes(format), [&](void* packed) {
      std::vector<int32_t> places(groups ? depth_ : 0);
      if (groups) FindPlaces(groups.data<int32_t>(), places.data());
      Pack(
          format,
          {preparation.constant(kCodes)->data<uint8_t>(), scales.data<float>(), zero_points.data()},
          places, packed);
    });
    for (const int input : {kCodes, kScales, kZeroPoints}) {
      if (preparation.has_input(input)) preparation.Release(input);
    }
  }

  Call Bind(Binding& binding) const override {
    for (const int input : {0, kScales, kBias}) binding.ReadAs(input, kFloat32);
    binding.WriteAs(0, kFloat32);

    mlas::BlockGemm gemm = {.format = FormatOf(binding), .quantizes_left = quantizes_left_};
    if (gemm.format.zero_points == mlas::BlockZeroPoints::kFloats) {
      binding.ReadAs(kZeroPoints, kFloat32);
    }
    for (const int input : {kCodes, kScales, kZeroPoints}) {
      if (packed_) binding.Ignore(input);
    }

    const bool regroups = binding.has_input(kGroups);
    gemm.rows = ElementCount(binding.shape(0), 0, binding.rank(0) - 1);
    gemm.depth = regroups ? blocks() * block_size_ : depth_;
    const Scratch place_list = binding.ReserveScratch(regroups ? depth_ * sizeof(int32_t) : 0);
    // Also bounds the math library's scratch, which holds the rows in whole blocks.
    const size_t left_bytes =
        ByteSize(kFloat32, Extents{static_cast<int64_t>(gemm.rows), blocks(), block_size_});
    const Scratch left = binding.ReserveScratch(regroups ? left_bytes : 0);
    const Scratch weights =
        binding.ReserveScratch(packed_ ? 0 : mlas::PackedBlockBytes(gemm.format));
    const Scratch scratch =
        binding.ReserveScratch(mlas::BlockGemmScratchBytes(gemm, binding.worker_count()));
    binding.Report(Message(bits_, quantizes_left_ ? "-bit by 8-bit" : "-bit by float"),
                   2.0 * static_cast<double>(binding.output_size()) * static_cast<double>(depth_),
                   quantizes_left_ ? mlas::Arithmetic::kBytes : mlas::Arithmetic::kPlain);

    return [=, this](const Frame& frame) {
      mlas::BlockGemm call = gemm;
      call.left = frame.input<float>(0);
      call.bias = frame.input<float>(kBias);
      call.output = frame.output<float>();
      call.packed = packed_ ? packed_.get() : frame.scratch(weights);

      const std::span places(frame.scratch<int32_t>(place_list), regroups ? depth_ : 0);
      if (regroups) {
        FindPlaces(frame.input<int32_t>(kGroups), places.data());
        call.left = Regroup(call, places, frame.scratch<float>(left));
      }
      if (!packed_) {
        Pack(call.format,
             {frame.input<uint8_t>(kCodes), frame.input<float>(kScales), frame.input(kZeroPoints)},
             places, frame.scratch(weights));
      }
      mlas::MultiplyBlocks(call, frame.scratch(scratch), frame.workers());
    };
  }

 private:
  static constexpr int kCodes = 1;
  static constexpr int kScales = 2;
  static constexpr int kZeroPoints = 3;
  static constexpr int kGroups = 4;
  static constexpr int kBias = 5;
  static constexpr int64_t kByteAccuracy = 4;

  int64_t blocks() const { return (depth_ + block_size_ - 1) / block_size_; }

  mlas::BlockFormat FormatOf(const Operands& operands) const {
    mlas::BlockFormat format;
    format.bits = bits_;
    format.block_size = block_size_;
    format.blocks = blocks();
    format.columns = columns_;
    if (operands.has_input(kZeroPoints)) {
      format.zero_points = operands.type(kZeroPoints) == kUint8 ? mlas::BlockZeroPoints::kCodes
                                                                : mlas::BlockZeroPoints::kFloats;
    }
    return format;
  }

  // Exporters give these inputs various ranks, so only their sizes are checked.
  void CheckWeights(const Operands& operands) const {
    operands.RequireSize(kCodes, Dim(columns_) * blocks() * (block_size_ * bits_ / 8));
    operands.RequireSize(kScales, columns_ * blocks());
    if (operands.has_input(kZeroPoints)) {
      const bool is_packed = operands.type(kZeroPoints) == kUint8;
      operands.RequireSize(kZeroPoints,
                           columns_ * (is_packed ? (blocks() * bits_ + 7) / 8 : blocks()));
    }
    if (operands.has_input(kGroups)) operands.RequireSize(kGroups, depth_);
    if (operands.has_input(kBias)) operands.RequireSize(kBias, columns_);
  }

  // g_idx names the block whose scale each position of the depth takes. Moving each position to a
  // place in that block, in the weights and in the rows alike, restores the usual form.
  void FindPlaces(const int32_t* groups, int32_t* places) const {
    std::vector<int64_t> counts(blocks());
    for (int64_t k = 0; k < depth_; ++k) {
      const int64_t group = groups[k];
      if (group < 0 || group >= blocks() || counts[group] == block_size_) {
        Fail("g_idx must name each of ", blocks(), " blocks at most ", block_size_,
             " times, but its element ", k, " is ", group);
      }
      places[k] = static_cast<int32_t>(group * block_size_ + counts[group]++);
    }
  }

  const float* Regroup(const mlas::BlockGemm& gemm, std::span<const int32_t> places,
                       float* rows) const {
    std::fill_n(rows, gemm.rows * gemm.depth, 0.0F);
    for (size_t row = 0; row < gemm.rows; ++row) {
      for (int64_t k = 0; k < depth_; ++k) {
        rows[row * gemm.depth + places[k]] = gemm.left[row * depth_ + k];
      }
    }
    return rows;
  }

  void Pack(const mlas::BlockFormat& format, mlas::BlockWeights weights,
            std::span<const int32_t> places, void* packed) const {
    const int64_t column_bytes = blocks() * block_size_ * bits_ / 8;
    std::vector<uint8_t> moved(places.empty() ? 0 : columns_ * column_bytes);
    for (int64_t first = 0; first < std::ssize(moved); first += column_bytes) {
      for (int64_t k = 0; k < depth_; ++k) {
        const int64_t bit = places[k] * bits_;
        moved[first + bit / 8] |= CodeAt(weights.codes + first, k, bits_) << bit % 8;
      }
    }

    if (!moved.empty()) weights.codes = moved.data();
    mlas::PackBlocks(format, weights, packed);
  }

  int64_t depth_;
  int64_t columns_;
  int64_t bits_;
  int64_t block_size_;
  bool quantizes_left_;
  std::shared_ptr<const void> packed_;
};

// Gather and DequantizeLinear in one. Data of type uint8 is a stream of `bits` bits for each
// element along its last axis, as in MatMulNBits, and so are its zero points.
class GatherBlockQuantized final : public Kernel {
 public:
  explicit GatherBlockQuantized(const Node& node)
      : bits_(ReadBits(node)),
        block_size_(node.IntIn("block_size", kPositive, 128)),
        gather_axis_(node.Int("gather_axis", 0)),
        quantize_axis_(node.Int("quantize_axis", 1)) {}

  void InferTypes(TypeRule& rule) const override {
    if (SizeOf(rule.type(0)) != 1) Fail(rule.Describe(0), ", must have at most 8 bits");
    if (!IsInteger(rule.type(kIndices))) Fail(rule.Describe(kIndices), ", must hold integers");
    RequireFloats(rule, {kScales});
    RequireSameType(rule, kZeroPoints, 0);
    rule.SetType(0, rule.type(kScales));
  }

  void InferShapes(ShapeRule& rule) const override {
    const int gather_axis = rule.Axis(gather_axis_);
    const int quantize_axis = rule.Axis(quantize_axis_);
    const int64_t per_byte = ElementsPerByte(rule);
    if (per_byte > 1 && (quantize_axis != rule.rank(0) - 1 || gather_axis == quantize_axis)) {
      Fail("packed data must be quantized along its last axis, and gathered along another");
    }

    Shape shape = rule.shape(0);
    shape.back() = shape.back() * per_byte;
    Shape blocks = shape;
    blocks[quantize_axis] = CeilDivide(shape[quantize_axis], block_size_);
    rule.RequireShape(kScales, blocks);
    blocks.back() = CeilDivide(blocks.back(), per_byte);
    if (rule.has_input(kZeroPoints)) rule.RequireShape(kZeroPoints, blocks);

    const Shape& indices = rule.shape(kIndices);
    shape.insert(shape.erase(shape.begin() + gather_axis), indices.begin(), indices.end());
    rule.SetShape(0, std::move(shape));
  }

  Call Bind(Binding& binding) const override {
    binding.ReadAs(kIndices, kInt64);
    binding.WriteAs(0, kFloat32);

    const Table table = DescribeTable(binding);
    const int axis = binding.Axis(gather_axis_);
    const IndexRange range(binding, 0, axis);
    const int64_t index_count = binding.size(kIndices);
    const int64_t slices = ElementCount(table.shape, 0, axis) * index_count;
    const int64_t slice_size = ElementCount(table.shape, axis + 1, table.shape.size());

    return [=, this](const Frame& frame) {
      ParallelRanges(frame.workers(), slices, 4 * slice_size, [&](int64_t begin, int64_t end, int) {
        for (int64_t slice = begin; slice < end; ++slice) {
          const int64_t position =
              range.Position(frame.input<int64_t>(kIndices)[slice % index_count]);
          const int64_t first = (slice / index_count * range.size() + position) * slice_size;
          Decode(frame, table, first, slice_size, frame.output<float>() + slice * slice_size);
        }
      });
    };
  }

 private:
  static constexpr int kIndices = 1;
  static constexpr int kScales = 2;
  static constexpr int kZeroPoints = 3;

  // The data as [outer][size][inner], where `size` is the quantized axis.
  struct Table {
    Extents shape;
    int64_t size = 0;
    int64_t inner = 0;
    int64_t blocks = 0;
    int64_t bits = 8;
    float default_zero_point = 0;
    std::array<float, 256> values = {};  // Of each code.

    // Scales are converted as they are needed, since a run reads few of them.
    Converter read_scale;
    size_t scale_bytes = 0;
  };

  int64_t ElementsPerByte(const Operands& operands) const {
    return operands.type(0) == kUint8 ? 8 / bits_ : 1;
  }

  Table DescribeTable(const Binding& binding) const {
    Table table = {.shape = binding.shape(0), .bits = 8 / ElementsPerByte(binding)};
    table.shape.back() *= ElementsPerByte(binding);

    const int axis = binding.Axis(quantize_axis_);
    table.size = table.shape[axis];
    table.inner = ElementCount(table.shape, axis + 1, table.shape.size());
    table.blocks = binding.shape(kScales)[axis];
    if (binding.type(0) == kUint8) table.default_zero_point = static_cast<float>(1 << (bits_ - 1));

    std::array<uint8_t, 256> codes;
    for (size_t code = 0; code < codes.size(); ++code) codes[code] = code;
    FindConverter(binding.type(0), kFloat32)(codes.data(), table.values.data(), codes.size());
    table.read_scale = FindConverter(binding.type(kScales), kFloat32);
    table.scale_bytes = SizeOf(binding.type(kScales));
    return table;
  }

  void Decode(const Frame& frame, const Table& table, int64_t first, int64_t count,
              float* output) const {
    const uint8_t* zero_points = frame.input<uint8_t>(kZeroPoints);
    const int64_t zero_point_bytes = (table.blocks * table.inner * table.bits + 7) / 8;

    for (const int64_t end = first + count; first < end;) {
      const int64_t outer = first / table.inner / table.size;
      const int64_t position = first / table.inner % table.size;
      const int64_t block = position / block_size_ * table.inner + first % table.inner;

      float scale = 0;
      const int64_t scale_index = outer * table.blocks * table.inner + block;
      table.read_scale(frame.input<std::byte>(kScales) + scale_index * table.scale_bytes, &scale,
                       1);
      const float zero_point =
          zero_points
              ? table.values[CodeAt(zero_points + outer * zero_point_bytes, block, table.bits)]
              : table.default_zero_point;

      const int64_t run =
          std::min({block_size_ - position % block_size_, table.size - position, end - first});
      for (const int64_t stop = first + (table.inner == 1 ? run : 1); first < stop; ++first) {
        *output++ =
            (table.values[CodeAt(frame.input<uint8_t>(0), first, table.bits)] - zero_point) * scale;
      }
    }
  }

  int64_t bits_;
  int64_t block_size_;
  int64_t gather_axis_;
  int64_t quantize_axis_;
};

}  // namespace

OperatorRows BlockQuantizedOperators() {
  static constexpr OperatorRow kRows[] = {
      {"com.microsoft.GatherBlockQuantized", Make<GatherBlockQuantized>},
      {"com.microsoft.MatMulNBits", Make<MatMulNBits>},
  };
  return kRows;
}

}  // namespace ortolan::cpu
