#include "base/copy/tile_mover.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "mlas/runtime/loop.h"
#include "mlas/vector/transpose.h"

namespace ortolan {
namespace {

// Below this many bytes, a row is not worth a loop of its own.
constexpr size_t kShortRow = 16;

// From this many elements on, it is worth a call.
constexpr int64_t kLongRow = 64;

// Elements are only moved, so they may alias any type, and lie at any address in a model file.
template <typename T>
void Move(const void* from, void* to, int64_t count = 1) {
  std::memcpy(to, from, count * sizeof(T));
}

template <typename T>
void MoveRow(const T* from, int64_t from_stride, T* to, int64_t to_stride, int64_t count) {
  if (to_stride == 1 && from_stride == 1) {
    Move<T>(from, to, count);
  } else if (to_stride == 1 && from_stride == 0) {
    T element;
    Move<T>(from, &element);
    const auto fill = [=](size_t i) { Move<T>(&element, to + i); };
    if (count >= kLongRow) return mlas::ForManyElements(count, fill);
    mlas::ForEachElement(count, fill);
  } else {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) Move<T>(from + i * from_stride, to + i * to_stride);
  }
}

template <typename T>
mlas::TransposeKernel TransposeKernelFor() {
  const mlas::TransposeKernels& kernels = *mlas::ActiveKernels().transpose;
  if (sizeof(T) == 1) return kernels.of_8_bits;
  if (sizeof(T) == 2) return kernels.of_16_bits;
  return sizeof(T) == 4 ? kernels.of_32_bits : kernels.of_64_bits;
}

template <typename T>
void MoveTile(const void* from, TileStrides from_strides, void* to, TileStrides to_strides,
              int64_t rows, int64_t columns) {
  const bool transposes = to_strides.column == 1 && from_strides.row == 1 &&
                          from_strides.column != 0 && from_strides.column != 1;
  if (transposes && sizeof(T) <= 8 && rows > 1) {
    TransposeKernelFor<T>()(from, from_strides.column, to, to_strides.row, columns, rows);
    return;
  }

  // A row that repeats is doubled, which takes a few long copies.
  if (from_strides.row == 0 && to_strides.column == 1 && to_strides.row == columns && rows > 1) {
    auto* target = static_cast<T*>(to);
    MoveRow(static_cast<const T*>(from), from_strides.column, target, 1, columns);
    for (int64_t done = columns; done < rows * columns; done *= 2) {
      Move<T>(target, target + done, std::min(done, rows * columns - done));
    }
    return;
  }

  if (columns * sizeof(T) <= kShortRow && rows > columns) {
    std::swap(rows, columns);
    std::swap(from_strides.row, from_strides.column);
    std::swap(to_strides.row, to_strides.column);
  }
  for (int64_t row = 0; row < rows; ++row) {
    MoveRow(static_cast<const T*>(from) + row * from_strides.row, from_strides.column,
            static_cast<T*>(to) + row * to_strides.row, to_strides.column, columns);
  }
}

}  // namespace

TileMover FindTileMover(ElementType type) {
  return DispatchWidth(type, []<typename T>() -> TileMover { return MoveTile<T>; });
}

}  // namespace ortolan
