// DequantizePacked: the block formats of GGUF files, apart from those that need a codebook.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/copy/convert.h"
#include "base/threads/parallel.h"
#include "execute/operator.h"

namespace ortolan::cpu {
namespace {

// One block's bytes. Offsets count from its start.
struct Bytes {
  int operator[](int offset) const { return data[offset]; }
  int Signed(int offset) const { return static_cast<int8_t>(data[offset]); }

  float Half(int offset) const {
    uint16_t bits;
    float value;
    std::memcpy(&bits, data + offset, sizeof(bits));
    widen(&bits, &value, 1);
    return value;
  }

  // Field `index` of an array that starts at `offset`. Each `group` bytes first give their lowest
  // fields, then their next ones, and so on.
  int Field(int offset, int bits, int group, int index) const {
    const int per_group = group * 8 / bits;
    const int byte = data[offset + index / per_group * group + index % group];
    return byte >> (index % per_group / group * bits) & ((1 << bits) - 1);
  }

  const uint8_t* data;
  const Converter& widen;
};

// Writes `count` values in runs of `run`, each of which is scale(run) * code(index) + offset(run).
template <typename Scale, typename Code, typename Offset>
void Write(float* output, int count, int run, Scale scale, Code code, Offset offset) {
  for (int first = 0; first < count; first += run) {
    const float factor = scale(first / run);
    const float addend = offset(first / run);
    for (int i = first; i < first + run; ++i) {
      output[i] = factor * static_cast<float>(code(i)) + addend;
    }
  }
}

template <typename Scale, typename Code>
void Write(float* output, int count, int run, Scale scale, Code code) {
  Write(output, count, run, scale, code, [](int) { return -0.0F; });
}

template <typename Code>
void Write(float* output, int count, float scale, Code code, float offset = -0.0F) {
  Write(output, count, count, [=](int) { return scale; }, code, [=](int) { return offset; });
}

constexpr int8_t kNonlinear[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                 1,    13,   25,  38,  53,  69,  89,  113};
constexpr int8_t kDoubledFloat4[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

int FiveBits(Bytes b, int offset, int i) {
  return b.Field(offset + 4, 4, 16, i) | b.Field(offset, 1, 1, i) << 4;
}

void DecodeQ2K(Bytes b, float* y) {
  Write(
      y, 256, 16, [&](int run) { return b.Half(80) * static_cast<float>(b[run] & 15); },
      [&](int i) { return b.Field(16, 2, 32, i); },
      [&](int run) { return -b.Half(82) * static_cast<float>(b[run] >> 4); });
}

void DecodeQ3K(Bytes b, float* y) {
  const auto scale = [&](int run) {
    return b.Half(108) *
           static_cast<float>((b.Field(96, 4, 8, run) | b.Field(104, 2, 4, run) << 4) - 32);
  };
  Write(y, 256, 16, scale,
        [&](int i) { return b.Field(32, 2, 32, i) + 4 * b.Field(0, 1, 32, i) - 4; });
}

// Twelve bytes hold eight scales (`part` 0) and eight minimums (`part` 1) of six bits.
float SixBits(Bytes b, int part, int run) {
  const int low = b[4 + 4 * part + run % 4];
  return static_cast<float>(run < 4 ? low & 63 : (b[8 + run] >> 4 * part & 15) | (low >> 6) << 4);
}

template <bool kHasFifthBit>
void DecodeQ4Or5K(Bytes b, float* y) {
  const auto code = [&](int i) {
    return kHasFifthBit ? b.Field(48, 4, 32, i) | b.Field(16, 1, 32, i) << 4
                        : b.Field(16, 4, 32, i);
  };
  Write(
      y, 256, 32, [&](int run) { return b.Half(0) * SixBits(b, 0, run); }, code,
      [&](int run) { return -b.Half(2) * SixBits(b, 1, run); });
}

void DecodeQ6K(Bytes b, float* y) {
  Write(
      y, 256, 16, [&](int run) { return b.Half(208) * static_cast<float>(b.Signed(192 + run)); },
      [&](int i) { return (b.Field(0, 4, 64, i) | b.Field(128, 2, 32, i) << 4) - 32; });
}

void DecodeQ8K(Bytes b, float* y) {
  float scale;
  std::memcpy(&scale, b.data, sizeof(scale));
  Write(y, 256, scale, [&](int i) { return b.Signed(4 + i); });
}

void DecodeIq4Xs(Bytes b, float* y) {
  const auto scale = [&](int run) {
    return b.Half(0) *
           static_cast<float>((b.Field(4, 4, 1, run) | b.Field(2, 2, 1, run) << 4) - 32);
  };
  Write(y, 256, 32, scale, [&](int i) { return kNonlinear[b.Field(8, 4, 16, i)]; });
}

// A byte is a fraction of 256 whose digits in base 3 are the codes. There are groups of 32, 16 and
// 4 bytes, each of which gives first digits, then second digits, and so on.
void DecodeTq1(Bytes b, float* y) {
  Write(y, 256, b.Half(52), [&](int i) {
    constexpr int kPowers[] = {1, 3, 9, 27, 81};
    const int start = i < 160 ? 0 : i < 240 ? 32 : 48;
    const int group = i < 160 ? 32 : i < 240 ? 16 : 4;
    const int index = i - 5 * start;
    return (b[start + index % group] * kPowers[index / group] & 255) * 3 / 256 - 1;
  });
}

void DecodeMxfp4(Bytes b, float* y) {
  Write(y, 32, std::ldexp(1.0F, b[0] - 128),
        [&](int i) { return kDoubledFloat4[b.Field(1, 4, 16, i)]; });
}

// Each scale is half of an unsigned float8 with three bits of mantissa, whose NaN counts as zero.
void DecodeNvfp4(Bytes b, float* y) {
  const auto scale = [&](int run) {
    const int exponent = b[run] >> 3 & 15;
    const auto digits = static_cast<float>((b[run] & 7) + (exponent != 0 ? 8 : 0));
    return b[run] == 127 ? 0 : std::ldexp(digits, std::max(exponent, 1) - 11);
  };
  Write(y, 64, 16, scale, [&](int i) { return kDoubledFloat4[b.Field(4, 4, 8, i)]; });
}

struct Format {
  std::string_view name;
  int64_t elements;
  int64_t bytes;
  void (*decode)(Bytes block, float* output);
};

// clang-format off
constexpr Format kFormats[] = {
    {"gguf:q1_0", 128, 18, [](Bytes b, float* y) {
       Write(y, 128, b.Half(0), [&](int i) { return 2 * b.Field(2, 1, 1, i) - 1; }); }},
    {"gguf:q2_0", 64, 18, [](Bytes b, float* y) {
       Write(y, 64, b.Half(0), [&](int i) { return b.Field(2, 2, 1, i) - 1; }); }},
    {"gguf:q4_0", 32, 18, [](Bytes b, float* y) {
       Write(y, 32, b.Half(0), [&](int i) { return b.Field(2, 4, 16, i) - 8; }); }},
    {"gguf:q4_1", 32, 20, [](Bytes b, float* y) {
       Write(y, 32, b.Half(0), [&](int i) { return b.Field(4, 4, 16, i); }, b.Half(2)); }},
    {"gguf:q5_0", 32, 22, [](Bytes b, float* y) {
       Write(y, 32, b.Half(0), [&](int i) { return FiveBits(b, 2, i) - 16; }); }},
    {"gguf:q5_1", 32, 24, [](Bytes b, float* y) {
       Write(y, 32, b.Half(0), [&](int i) { return FiveBits(b, 4, i); }, b.Half(2)); }},
    {"gguf:q8_0", 32, 34, [](Bytes b, float* y) {
       Write(y, 32, b.Half(0), [&](int i) { return b.Signed(2 + i); }); }},
    {"gguf:q8_1", 32, 36, [](Bytes b, float* y) {
       Write(y, 32, b.Half(0), [&](int i) { return b.Signed(4 + i); }); }},
    {"gguf:iq4_nl", 32, 18, [](Bytes b, float* y) {
       Write(y, 32, b.Half(0), [&](int i) { return kNonlinear[b.Field(2, 4, 16, i)]; }); }},
    {"gguf:tq2_0", 256, 66, [](Bytes b, float* y) {
       Write(y, 256, b.Half(64), [&](int i) { return b.Field(0, 2, 32, i) - 1; }); }},
    {"gguf:q2_k", 256, 84, DecodeQ2K},
    {"gguf:q3_k", 256, 110, DecodeQ3K},
    {"gguf:q4_k", 256, 144, DecodeQ4Or5K<false>},
    {"gguf:q5_k", 256, 176, DecodeQ4Or5K<true>},
    {"gguf:q6_k", 256, 210, DecodeQ6K},
    {"gguf:q8_k", 256, 292, DecodeQ8K},
    {"gguf:iq4_xs", 256, 136, DecodeIq4Xs},
    {"gguf:tq1_0", 256, 54, DecodeTq1},
    {"gguf:mxfp4", 32, 17, DecodeMxfp4},
    {"gguf:nvfp4", 64, 36, DecodeNvfp4},
};
// clang-format on

class DequantizePacked final : public Kernel {
 public:
  explicit DequantizePacked(const Node& node)
      : format_(std::ranges::find(kFormats, node.String("format"), &Format::name)),
        shape_(node.Ints("shape")),
        type_(node.Element("output_dtype", ElementType::kFloat32)) {
    if (format_ == std::end(kFormats)) {
      Fail(ErrorCode::kNotImplemented, "the format ", Quoted(node.String("format")),
           " is not implemented");
    }
    if (!IsFloat(type_)) Fail("cannot dequantize to ", type_);

    ByteSize(type_, shape_);
    if (shape_.empty() || shape_.back() % format_->elements != 0) {
      Fail("the shape ", shape_, " must end in a multiple of ", format_->elements);
    }
  }

  void InferTypes(TypeRule& rule) const override { rule.SetType(0, type_); }

  void InferShapes(ShapeRule& rule) const override {
    rule.RequireShape(0, {block_count() * format_->bytes});
    rule.SetShape(0, ToShape(shape_));
  }

  Call Bind(Binding& binding) const override {
    binding.WriteAs(0, ElementType::kFloat32);
    return [this, widen = FindConverter(ElementType::kFloat16, ElementType::kFloat32)](
               const Frame& frame) {
      ParallelRanges(frame.workers(), block_count(), 8 * format_->elements,
                     [&](int64_t begin, int64_t end, int) {
                       for (int64_t block = begin; block < end; ++block) {
                         format_->decode({frame.input<uint8_t>(0) + block * format_->bytes, widen},
                                         frame.output<float>() + block * format_->elements);
                       }
                     });
    };
  }

 private:
  int64_t block_count() const { return ElementCount(shape_) / format_->elements; }

  const Format* format_;
  Extents shape_;
  ElementType type_;
};

}  // namespace

OperatorRows GgufOperators() {
  static constexpr OperatorRow kRows[] = {{"DequantizePacked", Make<DequantizePacked>}};
  return kRows;
}

}  // namespace ortolan::cpu
