#include "mlas/runtime/tasks.h"

#include <algorithm>

namespace ortolan::mlas {
namespace {

// About 2 microseconds on one AVX-512 core, twice the cost of handing out a task.
constexpr size_t kLeastTaskWork = size_t{1} << 18;

// Enough for stealing to even out a worker that starts late.
constexpr size_t kTasksPerWorker = 4;

}  // namespace

Range EvenPart(size_t total, size_t parts, size_t index, size_t unit) {
  if (parts == 1) return {0, total};

  const size_t units = DivideUp(total, unit);
  return {std::min(units * index / parts * unit, total),
          std::min(units * (index + 1) / parts * unit, total)};
}

size_t TaskCount(size_t multiply_adds, int workers) {
  const size_t affordable = multiply_adds / kLeastTaskWork;
  const auto count = static_cast<size_t>(workers);
  if (count == 1 || affordable <= count) return std::clamp<size_t>(affordable, 1, count);

  return std::min(affordable / count, kTasksPerWorker) * count;
}

}  // namespace ortolan::mlas
