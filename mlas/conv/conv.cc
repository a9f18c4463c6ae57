// Hands a convolution to its algorithm, and copies the input first when its layout does not suit
// it. Where a copy would overflow L2, that happens a band at a time.

#include "mlas/conv/conv.h"

#include <algorithm>

#include "mlas/conv/algorithms.h"
#include "mlas/conv/rows.h"
#include "mlas/runtime/tasks.h"
#include "mlas/vector/transpose.h"

namespace ortolan::mlas {
namespace {

// With fewer channels than this, finding each tap's row costs as much as multiplying it.
constexpr size_t kFewChannels = 12;

const ConvMethod& MethodOf(const ConvRecipe& recipe) {
  constexpr const ConvMethod* kMethods[] = {&kDirectMethod,   &kDepthwiseMethod, &kWinogradMethod,
                                            &kAdaptiveMethod, &kPlanarMethod,    &kByPixelMethod};
  return *kMethods[static_cast<size_t>(recipe.algorithm)];
}

bool HasShortTaps(const ConvShape& shape) {
  return shape.groups == 1 && shape.group_inputs < kFewChannels && shape.x.kernel > 1 &&
         shape.x.dilation == 1 && shape.x.stride <= shape.x.kernel;
}

// A dense channels-last copy of the input, for three purposes:
//
// - to make the channels of a planar input adjacent;
// - to write out the padding along x, so that a filter row over few channels is one run;
// - to repeat each channel for a depthwise filter with several outputs for each input.
class Staging {
 public:
  explicit Staging(const Conv& conv) : source_(conv), staged_(conv) {
    staged_.recipe = Resolved(conv.shape, conv.recipe);
    const ConvAlgorithm algorithm = staged_.recipe.algorithm;
    ConvShape& shape = staged_.shape;
    needed_ = conv.strides.channel != 1 && shape.input_channels() > 1 &&
              algorithm != ConvAlgorithm::kPlanar;

    if (algorithm == ConvAlgorithm::kDepthwise && shape.group_outputs > shape.group_inputs) {
      needed_ = true;
      repeats_ = shape.group_outputs;
      shape.groups *= repeats_;
      shape.group_outputs = 1;
    } else if (algorithm == ConvAlgorithm::kDirect && HasShortTaps(shape) &&
               (needed_ || !TapsAreAdjacent(shape, conv.strides))) {
      needed_ = true;
      shift_ = shape.x.pad;
      shape.x.pad = 0;
      shape.x.input = (shape.x.output - 1) * shape.x.stride + shape.x.kernel;
    }

    if (needed_) staged_.strides = ChannelsLast(shape);
  }

  size_t bytes() const {
    if (!needed_) return 0;
    return RoundUp(staged_.shape.batch * staged_.strides.batch * sizeof(float), kCacheLineBytes);
  }

  // The convolution that remains to be done.
  const Conv& staged() const { return staged_; }

  void Copy(float* target, Workers& workers) {
    if (!needed_) return;
    staged_.input = target;

    const ConvShape& shape = staged_.shape;
    const size_t lines = shape.batch * shape.z.input * shape.y.input;
    const size_t tasks = TaskCount(bytes() * kWorkPerValueMoved, workers.count());
    workers.Run(tasks, [&](size_t task, int) {
      const Range part = EvenPart(lines, tasks, task);
      for (size_t line = part.begin; line < part.end; ++line) {
        CopyLine(SourceLine(line), target + line * staged_.strides.y);
      }
    });
  }

 private:
  const float* SourceLine(size_t line) const {
    const ConvShape& shape = source_.shape;
    const auto y = static_cast<ptrdiff_t>(line % shape.y.input);
    const auto z = static_cast<ptrdiff_t>(line / shape.y.input % shape.z.input);
    const auto image = static_cast<ptrdiff_t>(line / shape.y.input / shape.z.input);
    return source_.input + image * source_.strides.batch + z * source_.strides.z +
           y * source_.strides.y;
  }

  void CopyLine(const float* source, float* target) const {
    const ptrdiff_t channels = staged_.strides.x;
    const auto width = static_cast<ptrdiff_t>(staged_.shape.x.input);
    const auto source_width = static_cast<ptrdiff_t>(source_.shape.x.input);
    const ptrdiff_t begin = std::clamp<ptrdiff_t>(shift_, 0, width);
    const ptrdiff_t end = std::clamp(shift_ + source_width, begin, width);

    std::fill(target, target + begin * channels, 0.0F);
    CopyPixels(source + (begin - shift_) * source_.strides.x, end - begin,
               target + begin * channels);
    std::fill(target + end * channels, target + width * channels, 0.0F);
  }

  void CopyPixels(const float* source, ptrdiff_t pixels, float* target) const {
    const ptrdiff_t channels = staged_.strides.x;
    const ptrdiff_t pixel_stride = source_.strides.x;
    const ptrdiff_t channel_stride = source_.strides.channel;
    if (repeats_ == 1 && pixel_stride == channels && (channel_stride == 1 || channels == 1)) {
      std::copy_n(source, pixels * channels, target);
      return;
    }

    if (repeats_ == 1 && pixel_stride == 1) {
      ActiveKernels().transpose->of_32_bits(source, channel_stride, target, channels, channels,
                                            pixels);
      return;
    }

    const auto source_channels = static_cast<ptrdiff_t>(source_.shape.input_channels());
    const auto repeats = static_cast<ptrdiff_t>(repeats_);
    for (; pixels != 0; --pixels, source += pixel_stride, target += channels) {
      for (ptrdiff_t repeat = 0; repeat < repeats; ++repeat) {
        for (ptrdiff_t channel = 0; channel < source_channels; ++channel) {
          target[channel * repeats + repeat] = source[channel * channel_stride];
        }
      }
    }
  }

  const Conv& source_;
  Conv staged_;
  bool needed_;
  size_t repeats_ = 1;
  ptrdiff_t shift_ = 0;
};

size_t WholeScratchBytes(const Conv& conv, int workers) {
  const Staging staging(conv);
  return RoundUp(
      staging.bytes() + MethodOf(staging.staged().recipe).scratch_bytes(staging.staged(), workers),
      kCacheLineBytes);
}

void ConvolveWhole(const Conv& conv, std::byte* scratch, Workers& workers) {
  Staging staging(conv);
  staging.Copy(reinterpret_cast<float*>(scratch), workers);
  MethodOf(staging.staged().recipe).run(staging.staged(), scratch + staging.bytes(), workers);
}

// Cuts each image along its outermost axis into convolutions of their own, one for each task. That
// serves the algorithms in which no output's sum depends on where it lies.
class ConvBands {
 public:
  ConvBands(const Conv& conv, int workers) : whole_(conv) {
    whole_.recipe = Resolved(conv.shape, conv.recipe);
    const ConvShape& shape = conv.shape;
    const bool is_by_pixel = whole_.recipe.algorithm == ConvAlgorithm::kByPixel;
    if (!is_by_pixel &&
        (whole_.recipe.algorithm != ConvAlgorithm::kDirect || Staging(conv).bytes() == 0))
      return;

    // A band of a line may lack the padding that keeps the whole line's taps from being joined.
    if (!is_by_pixel && shape.output_lines() == shape.batch && !HasShortTaps(shape)) return;

    axis_ = shape.z.output > 1 ? &ConvShape::z : shape.y.output > 1 ? &ConvShape::y : &ConvShape::x;
    stride_ = shape.z.output > 1   ? conv.strides.z
              : shape.y.output > 1 ? conv.strides.y
                                   : conv.strides.x;
    const ConvAxis& axis = shape.*axis_;
    const size_t image_bytes = ChannelsLast(shape).batch * sizeof(float);
    const size_t image_pixels = shape.output_pixels() / shape.batch;

    // Neighbouring bands both copy the inputs between them, and each band streams the filter again.
    const size_t shared = DivideUp((axis.kernel - 1) * axis.dilation + 1, axis.stride) - 1;
    const size_t bands =
        std::min({DivideUp(image_bytes, Level2CacheBytes() / 3), axis.output / (4 * shared + 1),
                  image_pixels / BlockGrid::kMostRows});
    if (shape.batch * image_bytes > Level2CacheBytes() &&
        shape.batch * bands >= (workers > 1 ? 4U * workers : 2)) {
      bands_ = bands;
    }
  }

  size_t ScratchBytes(int workers) const {
    return bands_ == 0 ? WholeScratchBytes(whole_, workers) : workers * BandBytes();
  }

  void Run(std::byte* scratch, Workers& workers) const {
    if (bands_ == 0) return ConvolveWhole(whole_, scratch, workers);

    workers.Run(whole_.shape.batch * bands_, [&, bytes = BandBytes()](size_t task, int worker) {
      Workers this_thread;
      ConvolveWhole(Band(task / bands_, task % bands_), scratch + worker * bytes, this_thread);
    });
  }

 private:
  size_t BandBytes() const {
    size_t most = 0;
    for (size_t band = 0; band < bands_; ++band)
      most = std::max(most, WholeScratchBytes(Band(0, band), 1));
    return most;
  }

  Conv Band(size_t image, size_t band) const {
    const ConvAxis& whole = whole_.shape.*axis_;
    const Range outputs = EvenPart(whole.output, bands_, band);
    const auto inside = [&](ptrdiff_t source) {
      return std::clamp<ptrdiff_t>(source, 0, static_cast<ptrdiff_t>(whole.input));
    };
    const ptrdiff_t first = inside(whole.Source(outputs.begin, 0));

    Conv conv = whole_;
    conv.shape.batch = 1;
    ConvAxis& axis = conv.shape.*axis_;
    axis.input = inside(whole.Source(outputs.end - 1, whole.kernel - 1) + 1) - first;
    axis.output = outputs.size();
    axis.pad = first - whole.Source(outputs.begin, 0);

    const size_t pixel =
        (image * whole.output + outputs.begin) * conv.shape.output_pixels() / outputs.size();
    if (conv.input == nullptr) return conv;
    conv.input += static_cast<ptrdiff_t>(image) * conv.strides.batch + first * stride_;
    conv.output += pixel * conv.output_stride;
    conv.epilogue = EpilogueAt(conv.epilogue, pixel, 0);
    return conv;
  }

  Conv whole_;
  ConvAxis ConvShape::* axis_ = nullptr;
  ptrdiff_t stride_ = 0;
  size_t bands_ = 0;  // Of each image; none if it is not cut.
};

bool IsEmpty(const ConvShape& shape) {
  return shape.output_pixels() == 0 || shape.output_channels() == 0;
}

}  // namespace

size_t PackedFilterFloats(const ConvShape& shape, const ConvRecipe& recipe) {
  return MethodOf(recipe).filter_floats(shape, recipe);
}

size_t FilterPackingFloats(const ConvShape& shape, const ConvRecipe& recipe) {
  const auto packing_floats = MethodOf(recipe).packing_floats;
  return packing_floats != nullptr ? packing_floats(shape, recipe) : 0;
}

void PackFilter(const ConvShape& shape, const ConvRecipe& recipe, const float* weights,
                float* packed, Workers& workers, float* scratch) {
  if (PackedFilterFloats(shape, recipe) == 0) return;
  MethodOf(recipe).pack({shape, recipe, weights, packed, scratch}, workers);
}

size_t ConvScratchBytes(const Conv& conv, int workers) {
  return IsEmpty(conv.shape) ? 0 : ConvBands(conv, workers).ScratchBytes(workers);
}

void Convolve(const Conv& conv, void* scratch, Workers& workers) {
  if (IsEmpty(conv.shape)) return;
  ConvBands(conv, workers.count()).Run(static_cast<std::byte*>(scratch), workers);
}

}  // namespace ortolan::mlas
