#include "base/copy/copy.h"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "base/copy/tile_mover.h"
#include "base/copy/walk.h"

namespace ortolan {
namespace {

enum Operand : uint8_t { kFrom, kTo };

// The elements in a tile. Both its copies stay in L1.
constexpr int64_t kTileSize = 2048;

// The rows of a transposed tile: few enough to be written as streams, whatever their stride.
constexpr int64_t kTransposedRows = 16;

// A tile of fewer elements takes longer to reach than to move.
constexpr int64_t kSmallestTile = 48;

// The order with its innermost long axis, or else its longest, moved to the end.
AxisOrder WithLongAxisLast(const Extents& shape, AxisOrder order) {
  constexpr int64_t kLong = 16;
  const auto longest = std::max_element(order.rbegin(), order.rend(), [&](int64_t a, int64_t b) {
    return std::min(shape[a], kLong) < std::min(shape[b], kLong);
  });
  std::rotate(order.rbegin(), longest, longest + 1);
  return order;
}

class Copy {
 public:
  Copy(const Extents& shape, const Layout& from, const Layout& to, Narrowing narrowing)
      : walk_(shape, MemoryOrder(shape, to.strides), std::array{from.strides, to.strides}),
        convert_(from.type == to.type ? nullptr : FindConverter(from.type, to.type, narrowing)),
        gather_(FindTileMover(from.type)),
        scatter_(FindTileMover(to.type)),
        from_size_(SizeOf(from.type)),
        to_size_(SizeOf(to.type)) {
    if (std::abs(walk_.columns().strides[kFrom]) > 1 && walk_.ChooseRowsContiguousIn(kFrom)) {
      const int64_t rows = std::clamp<int64_t>(walk_.rows().size, 1, kTransposedRows);
      const int64_t columns = std::clamp<int64_t>(walk_.columns().size, 1, kTileSize / rows);
      walk_.LimitTiles(std::max(rows, kTileSize / columns / kTransposedRows * kTransposedRows),
                       columns);
    } else {
      walk_.LimitTiles(convert_ ? kTileSize : 4 * kTileSize);
    }

    // Pixel shuffles and patch extraction have only short axes innermost.
    if (walk_.tile_count() > 1 && walk_.rows().size * walk_.columns().size < kSmallestTile) {
      walk_ = Walk(shape, WithLongAxisLast(shape, MemoryOrder(shape, to.strides)),
                   std::array{from.strides, to.strides});
      const int64_t rows = std::clamp<int64_t>(walk_.rows().size, 1, kTransposedRows);
      walk_.LimitTiles(rows, kTileSize / kTransposedRows);
    }
  }

  void operator()(const void* from, void* to, mlas::Workers& workers) const {
    walk_.Run(workers, 1, [&](const Walk::Tile& tile, int) {
      const void* source = static_cast<const std::byte*>(from) + tile.offsets[kFrom] * from_size_;
      void* target = static_cast<std::byte*>(to) + tile.offsets[kTo] * to_size_;
      if (convert_) {
        ConvertTile(source, target, tile.rows, tile.columns);
      } else {
        gather_(source, StridesOf(kFrom), target, StridesOf(kTo), tile.rows, tile.columns);
      }
    });
  }

 private:
  TileStrides StridesOf(Operand operand) const {
    return {walk_.rows().strides[operand], walk_.columns().strides[operand]};
  }

  // A converter needs contiguous elements. A side that has gaps passes through a buffer.
  void ConvertTile(const void* from, void* to, int64_t rows, int64_t columns) const {
    const auto is_packed = [&](TileStrides strides) {
      return strides.column == 1 && (rows == 1 || strides.row == columns);
    };
    const TileStrides packed = {columns, 1};
    alignas(64) std::byte buffers[2][kTileSize * sizeof(int64_t)];

    if (!is_packed(StridesOf(kFrom))) {
      gather_(from, StridesOf(kFrom), buffers[kFrom], packed, rows, columns);
      from = buffers[kFrom];
    }
    if (is_packed(StridesOf(kTo))) return convert_(from, to, rows * columns);

    convert_(from, buffers[kTo], rows * columns);
    scatter_(buffers[kTo], packed, to, StridesOf(kTo), rows, columns);
  }

  Walk walk_;
  Converter convert_;
  TileMover gather_;
  TileMover scatter_;
  int64_t from_size_;
  int64_t to_size_;
};

// A short axis that is contiguous on both sides moves as one element, if there is a type that wide.
std::optional<Copy> WithWiderElements(Extents shape, Layout from, Layout to) {
  if (from.type != to.type || shape.empty()) return std::nullopt;

  const size_t axis = MemoryOrder(shape, to.strides).back();
  const int64_t count = shape[axis];
  const uint64_t bytes = count * uint64_t{SizeOf(from.type)};
  if (count < 2 || from.strides[axis] != 1 || to.strides[axis] != 1 ||
      (bytes != 2 && bytes != 4 && bytes != 8)) {
    return std::nullopt;
  }

  shape[axis] = 1;
  for (Layout* side : {&from, &to}) {
    side->type = bytes == 2   ? ElementType::kUint16
                 : bytes == 4 ? ElementType::kUint32
                              : ElementType::kUint64;
    for (size_t other = 0; other < shape.size(); ++other) {
      if (shape[other] != 1 && side->strides[other] % count != 0) return std::nullopt;
      side->strides[other] /= count;
    }
  }
  return Copy(shape, from, to, {});
}

}  // namespace

Copier PlanCopy(const Extents& shape, const Layout& from, const Layout& to, Narrowing narrowing) {
  if (std::optional<Copy> wider = WithWiderElements(shape, from, to)) return *wider;
  return Copy(shape, from, to, narrowing);
}

}  // namespace ortolan
