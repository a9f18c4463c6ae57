#include "mlas/kernels/integer/panel.h"

namespace ortolan::mlas::MLAS_ISA {
namespace {

using SignedBytes = int8_t __attribute__((vector_size(kVectorBytes)));

// Weights whose products are added in 16 bits are safe if the positive ones total at most this, and
// the negative ones too. Unsigned bytes reach 255, but all push one way. Signed ones reach -128,
// and can push all the weights the same way; a pair of unlike signs still totals at most 255.
constexpr int kMostOfPair = kFirstIsSigned ? 255 : 128;
constexpr int kMostOfTwoPairs = kFirstIsSigned ? 127 : 128;

// Finds where each value of depth lies in the source.
class DepthCursor {
 public:
  explicit DepthCursor(const IntegerMatrix& source)
      : stride_(source.depth_stride), taps_(source.taps), channels_(source.depth / source.taps) {}

  size_t Next() {
    const size_t offset = (channel_ * taps_ + tap_) * stride_;
    if (++channel_ == channels_) {
      channel_ = 0;
      ++tap_;
    }
    return offset;
  }

 private:
  size_t stride_;
  size_t taps_;
  size_t channels_;
  size_t channel_ = 0;
  size_t tap_ = 0;
};

// Writes `depth` values for each column, and zeros for the rest of the step.
void CopyStep(const IntegerMatrix& source, size_t depth, DepthCursor& cursor, uint8_t* step) {
  const size_t columns = source.columns;
  const size_t stride = source.column_stride;
  const uint8_t* rows[kStepDepth];
  MLAS_UNROLL for (size_t k = 0; k < kStepDepth; ++k) {
    rows[k] = source.data + (k < depth ? cursor.Next() : 0);
  }

  const int32_t flip = source.is_signed ? 0 : static_cast<int32_t>(0x80808080);
  const auto kept = static_cast<int32_t>((uint64_t{1} << 8 * depth) - 1);

  size_t n = 0;
  if (stride == 1) {
    for (; n + kLanes <= columns; n += kLanes) {
      Ints values = Widen(rows[0] + n);
      MLAS_UNROLL for (int k = 1; k < int{kStepDepth}; ++k) values =
          WidenInto(values, k, rows[k] + n);
      Write(step + n * kStepDepth, (values ^ flip) & kept);
    }
  } else if (source.depth_stride == 1 && source.taps == 1 && depth == kStepDepth) {
    for (; n < columns; ++n) {
      Write(step + n * kStepDepth, Read<int32_t>(rows[0] + n * stride) ^ flip);
    }
  }

  for (; n < columns; ++n) {
    const size_t i = n * stride;
    const int32_t values = rows[0][i] | rows[1][i] << 8 | rows[2][i] << 16 | rows[3][i] << 24;
    Write(step + n * kStepDepth, (values ^ flip) & kept);
  }
  for (; n % kLanes != 0; ++n) Write(step + n * kStepDepth, int32_t{0});
}

void WriteColumnTerms(const IntegerMatrix& source, const PanelLayout& layout, uint8_t* panel) {
  for (size_t at = 0; at < layout.step_bytes; at += kVectorBytes) {
    Ints zero_points = {};
    for (size_t lane = 0; lane < kLanes && at / kStepDepth + lane < source.columns; ++lane) {
      const size_t index = (at / kStepDepth + lane) * source.zero_point_step;
      const uint8_t stored = source.zero_points != nullptr ? source.zero_points[index] : 0;
      zero_points[lane] = source.is_signed ? static_cast<int8_t>(stored) : stored - 128;
    }

    Ints sums = zero_points * -static_cast<int32_t>(source.depth);
    for (size_t step = 0; step < layout.step_count; step += 2) {
      const Ints first = Dot(Ints{}, RepeatByte(1), Read(panel + layout.step(step) + at));
      sums += Dot(first, RepeatByte(1), Read(panel + layout.step(step + 1) + at));
    }
    Write(panel + layout.column_sums() + at, sums);
    Write(panel + layout.zero_points() + at, zero_points);
  }
}

// Whether adding the products of `steps` steps, one or two, could overflow 16 bits.
bool MayOverflow(const uint8_t* weights, size_t step_bytes, size_t steps) {
  const int16_t most = steps == 1 ? kMostOfPair : kMostOfTwoPairs;
  Ints excesses = {};
  for (size_t at = 0; at < step_bytes; at += kVectorBytes) {
    Partial positive = {};
    Partial negative = {};
    for (size_t step = 0; step < steps; ++step) {
      const auto bytes = Read<SignedBytes>(weights + step * step_bytes + at);
      positive = Accumulate(positive, RepeatByte(1), As<Ints>(bytes & (bytes > 0)));
      negative = Accumulate(negative, RepeatByte(1), As<Ints>(bytes & (bytes < 0)));
    }
    excesses |= As<Ints>((positive > most) | (-negative > most));
  }

  uint64_t any = 0;
  for (size_t at = 0; at < kVectorBytes; at += sizeof(any)) {
    any |= Read<uint64_t>(reinterpret_cast<const uint8_t*>(&excesses) + at);
  }
  return any != 0;
}

// Appends extra steps to a panel.
class ExcessMover {
 public:
  ExcessMover(const PanelLayout& layout, uint8_t* panel) : layout_(layout), panel_(panel) {}

  PanelHeader MoveAll() {
    // A single weight is always safe, so an unsafe step gives up every second one.
    for (size_t step = 0; step < layout_.step_count; ++step) {
      if (IsUnsafe(step, 1)) Move(step, static_cast<int32_t>(0xFF00FF00));
    }

    // Joining two steps saves one multiplication of four, and an extra step costs two and its
    // loads.
    size_t unsafe_joins = 0;
    for (size_t step = 0; step < layout_.step_count; step += 2) unsafe_joins += IsUnsafe(step, 2);
    const bool joins_steps =
        unsafe_joins * 6 < layout_.step_count && count_ + unsafe_joins <= layout_.step_count;

    for (size_t step = 0; joins_steps && step < layout_.step_count; step += 2) {
      if (IsUnsafe(step, 2)) Move(step + 1, -1);
    }

    __builtin_memmove(panel_ + layout_.extra_depths(count_), depths(), count_ * sizeof(uint32_t));
    return {count_, joins_steps ? Method::kJoined : Method::kPlain};
  }

 private:
  // Until their number is known, the depths wait behind the room for the most extra steps.
  uint8_t* depths() const { return panel_ + layout_.extra_depths(layout_.step_count); }

  bool IsUnsafe(size_t step, size_t steps) const {
    return MayOverflow(panel_ + layout_.step(step), layout_.step_bytes, steps);
  }

  void Move(size_t step, int32_t mask) {
    uint8_t* source = panel_ + layout_.step(step);
    uint8_t* target = panel_ + layout_.step(layout_.step_count + count_);
    for (size_t at = 0; at < layout_.step_bytes; at += kVectorBytes) {
      Write(target + at, Read(source + at) & mask);
      Write(source + at, Read(source + at) & ~mask);
    }
    Write(depths() + count_++ * sizeof(uint32_t), static_cast<uint32_t>(step * kStepDepth));
  }

  const PanelLayout& layout_;
  uint8_t* panel_;
  size_t count_ = 0;
};

// Transposes each matrix of `rows` x `columns` elements that the steps consist of.
template <typename Element>
void TransposeSteps(const PanelLayout& layout, size_t rows, size_t columns, uint8_t* panel) {
  const size_t bytes = rows * columns * sizeof(Element);
  for (size_t at = layout.step(0); at < layout.step(layout.step_count); at += bytes) {
    Element before[2 * kPanelWidth];
    __builtin_memcpy(before, panel + at, bytes);

    uint8_t* target = panel + at;
    for (size_t column = 0; column < columns; ++column) {
      for (size_t row = 0; row < rows; ++row, target += sizeof(Element)) {
        Write(target, before[row * columns + column]);
      }
    }
  }
}

PanelHeader ChooseMethod(const PanelLayout& layout, uint8_t* panel) {
  const size_t width = layout.step_bytes / kStepDepth;
  if (kHasMatrixProduct) TransposeSteps<int32_t>(layout, 2, width, panel);
  if (kHasDotProduct) return {0, Method::kPlain};

#if defined(MLAS_MULTIPLIES_WORDS)
  size_t unsafe_steps = 0;
  for (size_t step = 0; step < layout.step_count; ++step) {
    unsafe_steps += MayOverflow(panel + layout.step(step), layout.step_bytes, 1);
  }
  if (unsafe_steps * 5 > layout.step_count) {
    TransposeSteps<int16_t>(layout, width, 2, panel);
    return {0, Method::kWidened};
  }
#endif

  return ExcessMover(layout, panel).MoveAll();
}

}  // namespace

size_t MostPanelBytes(size_t depth, size_t columns) {
  const PanelLayout layout(depth, columns);
  return layout.bytes(kHasDotProduct ? 0 : layout.step_count);
}

size_t PackPanel(const IntegerMatrix& source, uint8_t* panel) {
  const PanelLayout layout(source.depth, source.columns);

  // A store of bytes could change the caller's own for all that the compiler knows.
  const IntegerMatrix matrix = source;
  DepthCursor cursor(matrix);
  for (size_t step = 0; step < layout.step_count; ++step) {
    const size_t done = Smaller(step * kStepDepth, matrix.depth);
    CopyStep(matrix, Smaller(matrix.depth - done, kStepDepth), cursor, panel + layout.step(step));
  }
  WriteColumnTerms(source, layout, panel);

  const PanelHeader header = ChooseMethod(layout, panel);
  Write(panel, header);
  return layout.bytes(header.extra_steps);
}

}  // namespace ortolan::mlas::MLAS_ISA
