#include "cpu/elementwise/formula.h"

#include <algorithm>

#include "base/memory/block.h"
#include "base/threads/parallel.h"

namespace ortolan::cpu {
namespace {

// Of a buffer. A step with two inputs then fills three quarters of the smallest common L1.
constexpr int64_t kTileBytes = 8192;

// A row shorter than this spends more time on its ends than in its loop. So a short row that is
// broadcast is repeated into a buffer, once, and the tile becomes one long row.
constexpr int64_t kShortRow = 64;

Walk WalkOver(std::span<const Placement> inputs, const Placement& output) {
  absl::InlinedVector<Extents, 4> strides;
  for (const Placement& input : inputs) {
    const bool is_one_element = ElementCount(input.shape) == 1;
    strides.push_back(is_one_element ? Extents(output.shape.size(), 0)
                                     : BroadcastStrides(input.shape, input.strides, output.shape));
  }
  strides.push_back(output.strides);
  return {output.shape, MemoryOrder(output.shape, output.strides), strides};
}

bool Uses(const Formula::Step& step, Formula::Term term) {
  return std::ranges::count(step.arguments, term) > 0;
}

}  // namespace

Formula::Term Formula::Apply(const TileLoop& loop, std::span<const Term> arguments) {
  steps_.push_back({loop, {arguments.begin(), arguments.end()}});
  return kMostInputs + static_cast<int>(steps_.size()) - 1;
}

bool Formula::Reads(int input) const {
  return std::ranges::any_of(steps_, [&](const Step& step) { return Uses(step, input); });
}

FormulaPass::FormulaPass(Binding& binding, const Formula& formula,
                         std::span<const Placement> inputs, const Placement& output)
    : walk_(WalkOver(inputs, output)), output_element_size_(SizeOf(output.type)) {
  for (const Formula::Step& step : formula.steps()) steps_.push_back({step});

  int64_t widest = output_element_size_;
  for (size_t index = 0; index < inputs.size(); ++index) {
    const ElementType type = inputs[index].type;
    inputs_.push_back({.element_size = static_cast<int64_t>(SizeOf(type)),
                       .gather = NeedsGathering(index) ? FindTileMover(type) : nullptr});
    widest = std::max(widest, inputs_.back().element_size);
  }

  // Without buffers, tiles only share the work out.
  const int buffer_count = AssignBuffers();
  walk_.LimitTiles(buffer_count > 0 ? kTileBytes / widest : kLeastCostPerTask);
  buffer_bytes_ = AlignUp(walk_.tile_rows() * walk_.tile_columns() * widest);
  buffers_ = binding.ReserveWorkerScratch(buffer_count * buffer_bytes_);
}

TileStrides FormulaPass::StridesOf(size_t input) const {
  return {walk_.rows().strides[input], walk_.columns().strides[input]};
}

bool FormulaPass::FollowsOn(size_t input) const {
  const TileStrides strides = StridesOf(input);
  return walk_.rows().size == 1 || strides.row == strides.column * walk_.columns().size;
}

bool FormulaPass::NeedsGathering(int input) const {
  const TileStrides strides = StridesOf(input);
  if (FollowsOn(input) && strides.column == 1) return false;

  const bool is_short_and_repeated =
      !FollowsOn(input) && strides.row == 0 && walk_.columns().size < kShortRow;
  const bool is_awkward = (strides.column != 0 && strides.column != 1) || is_short_and_repeated;
  const int64_t row_size = walk_.columns().size * (FollowsOn(input) ? walk_.rows().size : 1);
  return std::ranges::any_of(steps_, [&](const Step& step) {
    return Uses(step, input) && (is_awkward || row_size < step.loop.shortest_row());
  });
}

// A gathered input keeps its buffer, since the next tile may need the same. A step takes over the
// buffer of a result that no later step reads.
int FormulaPass::AssignBuffers() {
  int count = 0;
  for (Input& input : inputs_) {
    if (input.gather) input.buffer = count++;
  }

  absl::InlinedVector<int, 4> unused;
  for (auto step = steps_.begin(); step != steps_.end(); ++step) {
    for (const Formula::Term term : step->arguments) {
      if (term < Formula::kMostInputs) {
        step->is_one_row &= inputs_[term].gather != nullptr || FollowsOn(term);
        continue;
      }
      const int buffer = steps_[term - Formula::kMostInputs].buffer;
      const auto uses_term = [&](const Step& later) { return Uses(later, term); };
      if (std::none_of(step + 1, steps_.end(), uses_term) && !std::ranges::count(unused, buffer)) {
        unused.push_back(buffer);
      }
    }

    if (step + 1 == steps_.end()) break;
    if (unused.empty()) unused.push_back(count++);
    step->buffer = unused.back();
    unused.pop_back();
  }
  return count;
}

void FormulaPass::Run(const Frame& frame, std::span<const void* const> inputs, void* output) const {
  const auto run = [&](int64_t begin, int64_t end, int worker) {
    RunTiles(begin, end, inputs, static_cast<std::byte*>(output),
             frame.scratch<std::byte>(buffers_, worker));
  };
  if (walk_.tile_count() == 1) return run(0, 1, 0);

  const int64_t cost = walk_.tile_rows() * walk_.tile_columns() * std::ssize(steps_);
  ParallelRanges(frame.workers(), walk_.tile_count(), cost, run);
}

void FormulaPass::RunTiles(int64_t begin, int64_t end, std::span<const void* const> inputs,
                           std::byte* output, std::byte* buffers) const {
  // What each input's buffer holds.
  struct Gathered {
    int64_t offset, rows, columns;
  } gathered[Formula::kMostInputs];
  for (size_t index = 0; index < inputs_.size(); ++index) gathered[index] = {};

  const auto in_buffer = [&](int buffer, const Walk::Tile& tile) {
    return mlas::TileInput{buffers + buffer * buffer_bytes_, static_cast<ptrdiff_t>(tile.columns),
                           1};
  };

  const auto read = [&](Formula::Term term, const Walk::Tile& tile) -> mlas::TileInput {
    if (term >= Formula::kMostInputs) {
      return in_buffer(steps_[term - Formula::kMostInputs].buffer, tile);
    }

    const Input& input = inputs_[term];
    const int64_t offset = tile.offsets[term];
    const void* first = static_cast<const std::byte*>(inputs[term]) + offset * input.element_size;
    const TileStrides strides = StridesOf(term);
    if (!input.gather) {
      return {first, static_cast<ptrdiff_t>(strides.row), static_cast<ptrdiff_t>(strides.column)};
    }

    Gathered& held = gathered[term];
    if (held.offset != offset || held.rows < tile.rows || held.columns != tile.columns) {
      held = {offset, tile.rows, tile.columns};
      input.gather(first, strides, buffers + input.buffer * buffer_bytes_, {tile.columns, 1},
                   tile.rows, tile.columns);
    }
    return in_buffer(input.buffer, tile);
  };

  walk_.Visit(begin, end, [&](const Walk::Tile& tile) {
    for (const Step& step : steps_) {
      mlas::TileInput arguments[TileLoop::kMostInputs];
      for (size_t i = 0; i < step.arguments.size(); ++i) {
        arguments[i] = read(step.arguments[i], tile);
      }

      std::byte* target = step.buffer == kNoBuffer
                              ? output + tile.offsets[inputs_.size()] * output_element_size_
                              : buffers + step.buffer * buffer_bytes_;
      const int64_t rows = step.is_one_row ? 1 : tile.rows;
      step.loop(arguments, target, rows, step.is_one_row ? tile.rows * tile.columns : tile.columns);
    }
  });
}

}  // namespace ortolan::cpu
