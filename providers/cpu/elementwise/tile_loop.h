// The inner loops of elementwise operators: from mlas for float32, and made from a function of
// single elements for the rest.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

#include "base/element_type.h"
#include "mlas/runtime/loop.h"
#include "mlas/runtime/workers.h"
#include "mlas/vector/elementwise.h"

namespace ortolan::cpu {

// Computes a packed tile from the tiles of up to four inputs. It may write over one of them.
class TileLoop {
 public:
  static constexpr size_t kMostInputs = 4;

  // Values of `shortest_row`. The rows of mlas cost next to nothing to start.
  static constexpr int64_t kInMlas = 6;
  static constexpr int64_t kInPlainCode = 128;
  static constexpr int64_t kNoStrides = INT64_MAX;

  // `body` takes the arguments of operator(), and captures no more than a few numbers. In place of
  // rows below `shortest_row`, it is given one long row of contiguous inputs.
  template <typename Body>
  TileLoop(const Body& body, int64_t shortest_row) : shortest_row_(shortest_row) {
    static_assert(std::is_trivially_copyable_v<Body> && sizeof(Body) <= sizeof(body_));
    new (body_) Body(body);
    run_ = [](const void* stored, const mlas::TileInput* inputs, void* output, size_t rows,
              size_t columns) {
      (*static_cast<const Body*>(stored))(inputs, output, rows, columns);
    };
  }

  int64_t shortest_row() const { return shortest_row_; }

  void operator()(const mlas::TileInput* inputs, void* output, size_t rows, size_t columns) const {
    run_(body_, inputs, output, rows, columns);
  }

 private:
  void (*run_)(const void*, const mlas::TileInput*, void*, size_t, size_t);
  alignas(8) std::byte body_[16] = {};
  int64_t shortest_row_;
};

// One row of a tile. An input that repeats along it is a block of copies, which it never leaves.
struct TileRow {
  static constexpr size_t kBlock = 32;

  std::array<const void*, TileLoop::kMostInputs> inputs;
  std::array<size_t, TileLoop::kMostInputs> advances;  // 0 or 1.
  void* output;
};

// `sizes` has those of each input's elements, and then the output's.
void ForEachTileRow(const mlas::TileInput* inputs, void* output, size_t rows, size_t columns,
                    std::span<const size_t> sizes, mlas::FunctionRef<void(const TileRow&)> body);

template <typename Function, typename Result, typename... Arguments, size_t... kInput>
TileLoop LoopOver(Function function, Result (Function::*)(Arguments...) const,
                  std::index_sequence<kInput...>) {
  const auto body = [function](const mlas::TileInput* inputs, void* output, size_t rows,
                               size_t columns) {
    static constexpr size_t kSizes[] = {sizeof(Arguments)..., sizeof(Result)};
    ForEachTileRow(inputs, output, rows, columns, kSizes, [&](const TileRow& row) {
      mlas::Vectorized([function, row, columns] {
        mlas::ForEachBlock<TileRow::kBlock>(columns, [&](size_t first, size_t i) {
          static_cast<Result*>(row.output)[first + i] = function(static_cast<const Arguments*>(
              row.inputs[kInput])[first * row.advances[kInput] + i]...);
        });
      });
    });
  };
  return {body, TileLoop::kInPlainCode};
}

// The element types are those of the function: LoopOf<2>([](T a, T b) -> T { return a & b; }).
template <size_t kInputs, typename Function>
TileLoop LoopOf(Function function) {
  return LoopOver(function, &Function::operator(), std::make_index_sequence<kInputs>());
}

// For float32 and float64.
TileLoop UnaryLoop(const mlas::Activation& function, ElementType type);
TileLoop StandardizeLoop(ElementType type);  // (x - mean) * scale + shift

// For those and the integers, which wrap around. Integer division by zero fails.
TileLoop BinaryLoop(mlas::BinaryKind kind, ElementType type);

// Like Dispatch, over the integers, or over them and float32 and float64.
template <typename Body>
auto DispatchInteger(ElementType type, const Body& body) {
  return Dispatch<int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t>(type,
                                                                                            body);
}

template <typename Body>
auto DispatchNumber(ElementType type, const Body& body) {
  return IsFloat(type) ? Dispatch<float, double>(type, body) : DispatchInteger(type, body);
}

// For operations to which the sign means nothing: T is the unsigned integer as wide as `type`.
template <typename Body>
auto DispatchBits(ElementType type, const Body& body) {
  if (SizeOf(type) == 1) return body.template operator()<uint8_t>();
  if (SizeOf(type) == 2) return body.template operator()<uint16_t>();
  if (SizeOf(type) == 4) return body.template operator()<uint32_t>();
  return body.template operator()<uint64_t>();
}

// The type in which arithmetic on T wraps around, where C++ leaves overflow undefined.
template <typename T>
using Wrapping = std::conditional_t<std::is_floating_point_v<T>, T,
                                    std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>>;

// Converts as Cast does: cuts towards zero, and gives an integer's nearest bound, or 0 for NaN.
template <typename T, typename Real>
T Saturated(Real number) {
  if constexpr (std::is_integral_v<T>) {
    using Limits = std::numeric_limits<T>;
    if (number >= static_cast<Real>(Limits::max())) return Limits::max();
    if (!(number > static_cast<Real>(Limits::min()))) return number < 0 ? Limits::min() : 0;
  }
  return static_cast<T>(number);
}

// These give NaN if either number is.
// NOLINTBEGIN(misc-redundant-expression)
template <typename T>
T MinOrNan(T a, T b) {
  const T least = a < b ? a : b;
  return a != a ? a : least;
}

template <typename T>
T MaxOrNan(T a, T b) {
  const T most = a > b ? a : b;
  return a != a ? a : most;
}
// NOLINTEND(misc-redundant-expression)

[[noreturn]] void FailOnDivisionByZero();

}  // namespace ortolan::cpu
