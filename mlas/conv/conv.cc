// Hands a convolution to its algorithm, and copies the input first when its layout does not suit
// it.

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
  static bool HasShortTaps(const ConvShape& shape) {
    return shape.groups == 1 && shape.group_inputs < kFewChannels && shape.x.kernel > 1 &&
           shape.x.dilation == 1 && shape.x.stride <= shape.x.kernel;
  }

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
  if (IsEmpty(conv.shape)) return 0;

  const Staging staging(conv);
  return staging.bytes() +
         MethodOf(staging.staged().recipe).scratch_bytes(staging.staged(), workers);
}

void Convolve(const Conv& conv, void* scratch, Workers& workers) {
  if (IsEmpty(conv.shape)) return;

  Staging staging(conv);
  staging.Copy(static_cast<float*>(scratch), workers);
  MethodOf(staging.staged().recipe)
      .run(staging.staged(), static_cast<std::byte*>(scratch) + staging.bytes(), workers);
}

}  // namespace ortolan::mlas
