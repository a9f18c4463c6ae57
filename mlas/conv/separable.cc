#include "mlas/conv/separable.h"

#include <algorithm>

#include "mlas/conv/depthwise_kernels.h"
#include "mlas/gemm/blocking.h"

namespace ortolan::mlas {
namespace {

// Every band streams the pointwise filters again, so it has at least this many pixels.
constexpr size_t kLeastBandPixels = 96;

// With fewer output lines than this for each worker, it is better that all of them share each
// stage.
constexpr size_t kLeastPartLines = 3;

// Parts this long can be cut again, so that stealing evens out the workers' speeds.
constexpr size_t kLongPartLines = 24;

void MultiplyPixels(const PointwiseStage& stage, const Gemm& pixels, size_t first_pixel,
                    float* scratch, Workers& team) {
  Gemm gemm = pixels;
  gemm.scratch = scratch;
  gemm.right = stage.filter;
  gemm.epilogue = EpilogueAt(stage.epilogue, first_pixel, 0);
  MultiplyInBlocks(gemm, team);
}

class Bands {
 public:
  Bands(const SeparableConv& conv, int workers)
      : conv_(conv),
        y_(conv.shape.y),
        x_(conv.shape.x),
        wide_stride_(RoundUp(conv.shape.groups, ActiveKernels().gemm->lanes)),
        parts_(PartCount(workers)),
        band_lines_(parts_ == 1 && workers > 1 ? y_.output : CachedLines()),
        ring_lines_(std::min(InputLines(band_lines_), y_.input)),
        ring_bytes_(conv.expand.present() ? LineBytes(ring_lines_ * x_.input) : 0),
        band_bytes_(conv.project.present() ? LineBytes(band_lines_ * x_.output) : 0),
        table_bytes_(RoundUp(band_lines_ * y_.kernel * sizeof(float*), kCacheLineBytes)),
        product_bytes_((parts_ == 1 ? workers : 1) * sizeof(float) *
                       std::max(GemmScratchFloats(ring_lines_ * x_.input, conv.expand.filter),
                                GemmScratchFloats(band_lines_ * x_.output, conv.project.filter))) {}

  size_t scratch_bytes(int workers) const { return (parts_ == 1 ? 1 : workers) * part_bytes(); }

  void Run(std::byte* scratch, Workers& workers) const {
    const size_t lines = conv_.shape.output_lines();
    if (parts_ == 1) return RunPart({0, lines}, scratch, workers);

    workers.Run(parts_, [&](size_t part, int worker) {
      Workers this_thread;
      RunPart(EvenPart(lines, parts_, part), scratch + worker * part_bytes(), this_thread);
    });
  }

 private:
  size_t part_bytes() const { return ring_bytes_ + band_bytes_ + table_bytes_ + product_bytes_; }

  size_t LineBytes(size_t pixels) const {
    return RoundUp(pixels * wide_stride_ * sizeof(float), kCacheLineBytes);
  }

  size_t InputLines(size_t output_lines) const {
    return (output_lines - 1) * y_.stride + (y_.kernel - 1) * y_.dilation + 1;
  }

  size_t PartCount(int workers) const {
    const auto count = static_cast<size_t>(workers);
    const size_t lines_each = conv_.shape.output_lines() / count;
    const size_t channels = conv_.expand.filter.depth + conv_.project.filter.columns;
    const size_t work =
        conv_.shape.output_pixels() * wide_stride_ * (conv_.shape.taps() + channels);
    if (count == 1 || TaskCount(work, workers) < count) return 1;

    // Both neighbours expand the lines that they share.
    const size_t repeated = conv_.expand.present() ? (InputLines(1) - 1) * (count - 1) / count : 0;
    if (lines_each < kLeastPartLines || 2 * lines_each * y_.stride < 3 * repeated) return 1;

    return count * std::clamp<size_t>(lines_each / kLongPartLines, 1, 4);
  }

  size_t CachedLines() const {
    const size_t line_bytes = LineBytes(y_.stride * x_.input + x_.output);
    const size_t lines =
        std::max(Level2CacheBytes() / 3 / line_bytes, DivideUp(kLeastBandPixels, x_.output));
    return std::min(lines, y_.output);
  }

  // `lines` count through the whole batch.
  void RunPart(Range lines, std::byte* scratch, Workers& team) const {
    while (lines.size() != 0) {
      const size_t image = lines.begin / y_.output;
      const size_t first = lines.begin % y_.output;
      const size_t count = std::min(lines.size(), y_.output - first);
      const size_t bands = DivideUp(count, band_lines_);

      size_t expanded = 0;  // The ring holds the input lines just before this one.
      for (size_t band = 0; band < bands; ++band) {
        const Range part = EvenPart(count, bands, band);
        RunBand(image, {first + part.begin, first + part.end}, expanded, scratch, team);
      }
      lines.begin += count;
    }
  }

  void RunBand(size_t image, Range lines, size_t& expanded, std::byte* scratch,
               Workers& team) const {
    auto* ring = reinterpret_cast<float*>(scratch);
    auto* band = reinterpret_cast<float*>(scratch + ring_bytes_);
    auto* table = reinterpret_cast<const float**>(scratch + ring_bytes_ + band_bytes_);
    auto* products = reinterpret_cast<float*>(scratch + part_bytes() - product_bytes_);
    const float* input = conv_.input + image * y_.input * x_.input * conv_.input_stride;
    const size_t first_pixel = (image * y_.output + lines.begin) * x_.output;
    float* output = conv_.output + first_pixel * conv_.output_stride;

    if (conv_.expand.present()) {
      const auto inside = [&](ptrdiff_t line) -> size_t {
        return std::clamp<ptrdiff_t>(line, 0, static_cast<ptrdiff_t>(y_.input));
      };
      const size_t begin = std::max(expanded, inside(y_.Source(lines.begin, 0)));
      expanded = inside(y_.Source(lines.end - 1, y_.kernel - 1) + 1);
      Expand(input, {begin, expanded}, ring, products, team);
    }

    FindLines(conv_.expand.present() ? ring : input, lines, table);
    if (!conv_.project.present()) {
      Filter(table, lines.size(), output, conv_.output_stride, first_pixel, team);
      return;
    }

    Filter(table, lines.size(), band, wide_stride_, first_pixel, team);
    MultiplyPixels(conv_.project,
                   {lines.size() * x_.output, band, wide_stride_, {}, output, conv_.output_stride},
                   first_pixel, products, team);
  }

  void Expand(const float* input, Range lines, float* ring, float* products, Workers& team) const {
    while (lines.begin < lines.end) {
      const size_t slot = lines.begin % ring_lines_;
      const size_t count = std::min(lines.size(), ring_lines_ - slot);
      MultiplyPixels(conv_.expand,
                     {.rows = count * x_.input,
                      .left = input + lines.begin * x_.input * conv_.input_stride,
                      .left_stride = conv_.input_stride,
                      .output = ring + slot * x_.input * wide_stride_,
                      .output_stride = wide_stride_},
                     0, products, team);
      lines.begin += count;
    }
  }

  size_t source_stride() const {
    return conv_.expand.present() ? wide_stride_ : conv_.input_stride;
  }

  // Lists the line of `source` under each filter row, for each output line.
  void FindLines(const float* source, Range lines, const float** table) const {
    const size_t period = conv_.expand.present() ? ring_lines_ : y_.input;
    for (size_t line = lines.begin; line < lines.end; ++line) {
      for (size_t tap = 0; tap < y_.kernel; ++tap) {
        const ptrdiff_t y = y_.Source(line, tap);
        *table++ = y_.Contains(y) ? source + y % period * x_.input * source_stride() : nullptr;
      }
    }
  }

  void Filter(const float* const* table, size_t lines, float* output, size_t output_stride,
              size_t first_pixel, Workers& team) const {
    const size_t tasks = TaskCount(DepthwiseWork(conv_.shape, lines), team.count());
    team.Run(tasks, [&](size_t task, int) {
      const Range part = EvenPart(lines, tasks, task);
      for (size_t line = part.begin; line < part.end; ++line) {
        DepthwiseKernelsFor(conv_.arithmetic)
            .convolve_line(
                {.channels = conv_.shape.groups,
                 .x = x_,
                 .inputs = table + line * y_.kernel,
                 .filter_rows = y_.kernel,
                 .input_stride = static_cast<ptrdiff_t>(source_stride()),
                 .filter = conv_.filter,
                 .output = output + line * x_.output * output_stride,
                 .output_stride = output_stride,
                 .epilogue = EpilogueAt(conv_.epilogue, first_pixel + line * x_.output, 0)});
      }
    });
  }

  const SeparableConv& conv_;
  const ConvAxis& y_;
  const ConvAxis& x_;
  size_t wide_stride_;
  size_t parts_;
  size_t band_lines_;
  size_t ring_lines_;
  size_t ring_bytes_;
  size_t band_bytes_;
  size_t table_bytes_;
  size_t product_bytes_;
};

}  // namespace

size_t SeparableScratchBytes(const SeparableConv& conv, int workers) {
  return conv.shape.output_pixels() == 0 ? 0 : Bands(conv, workers).scratch_bytes(workers);
}

void ConvolveSeparable(const SeparableConv& conv, void* scratch, Workers& workers) {
  if (conv.shape.output_pixels() == 0) return;
  Bands(conv, workers.count()).Run(static_cast<std::byte*>(scratch), workers);
}

}  // namespace ortolan::mlas
