#include "cli/inputs/media.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "cli/formats/picture.h"
#include "cli/formats/wav.h"
#include "cli/support/text.h"

namespace ortolan::cli {
namespace {

// ONNX asks for the keys and values of its picture metadata to be read without regard to case.
std::string Lookup(const Metadata& metadata, std::string_view key) {
  for (const auto& [name, value] : metadata) {
    if (absl::EqualsIgnoreCase(name, key)) return value;
  }
  return "";
}

std::vector<double> LookupNumbers(const Metadata& metadata, std::string_view key) {
  const std::string text = Lookup(metadata, key);
  std::vector<double> numbers;
  for (const auto item : absl::StrSplit(text, absl::ByAnyChar("[](), "), absl::SkipEmpty())) {
    if (!absl::SimpleAtod(item, &numbers.emplace_back())) {
      Fail(Exit::kFile, "the model's metadata ", Quote(key), " is ", Quote(text), ", not numbers");
    }
  }
  return numbers;
}

void CompleteFromMetadata(PictureOptions& options, const Metadata& metadata) {
  if (options.mean.empty()) options.mean = LookupNumbers(metadata, "Image.Mean");
  if (options.deviation.empty()) options.deviation = LookupNumbers(metadata, "Image.Deviation");
  options.bgr |= absl::StartsWithIgnoreCase(Lookup(metadata, "Image.BitmapPixelFormat"), "bgr");

  const std::string range = Lookup(metadata, "Image.NominalPixelRange");
  if (options.range) return;
  if (absl::EqualsIgnoreCase(range, "NominalRange_0_255")) options.range = 255;
  if (absl::EqualsIgnoreCase(range, "Normalized_1_1") && options.mean.empty() &&
      options.deviation.empty()) {
    options.mean = options.deviation = {0.5};
  }
}

// Where a picture's axes lie in an input. Any axes before them are of size 1.
struct Layout {
  size_t row_axis;
  int channels;
  bool channels_first;
};

Layout FindLayout(const Shape& shape) {
  const auto is_channels = [](int64_t size) { return size == 1 || size == 3 || size == 4; };
  const size_t rank = shape.size();
  if (rank >= 3) {
    const int64_t first = shape[rank - 3];
    const int64_t last = shape[rank - 1];

    // Where both could be the channels, the picture is tiny, and ONNX's usual order decides.
    if (is_channels(first)) return {rank - 2, static_cast<int>(first), true};
    if (is_channels(last)) return {rank - 3, static_cast<int>(last), false};
  }
  if (rank == 2 || (rank == 3 && shape[0] < 0)) return {rank - 2, 1, true};

  Fail(Exit::kFile, "the input has no axis of 1, 3 or 4 channels beside its height and width; ",
       "if that axis is free, fix it with --shape");
}

// One value serves every channel.
std::vector<double> PerChannel(std::vector<double> values, double neutral, int channels) {
  if (values.size() <= 1) values.resize(channels, values.empty() ? neutral : values[0]);
  if (std::ssize(values) != channels) {
    Fail(Exit::kUsage, "the mean or the deviation has ", values.size(), " values, and the input ",
         Plural(channels, "channel"));
  }
  return values;
}

void Store(const Picture& picture, const Layout& layout, const PictureOptions& options,
           Array& tensor) {
  const int channels = picture.channels;
  const std::vector<double> mean = PerChannel(options.mean, 0, channels);
  const std::vector<double> deviation = PerChannel(options.deviation, 1, channels);
  if (std::ranges::count(deviation, 0) > 0) Fail(Exit::kUsage, "the deviation cannot be zero");

  const size_t pixels = picture.values.size() / channels;
  for (size_t pixel = 0; pixel < pixels; ++pixel) {
    for (int channel = 0; channel < channels; ++channel) {
      const int source = options.bgr && channels >= 3 && channel < 3 ? 2 - channel : channel;
      const double level = picture.values[pixel * channels + source] * *options.range;
      const double value = (level - mean[channel]) / deviation[channel];
      tensor.SetNumber(
          layout.channels_first ? channel * pixels + pixel : pixel * channels + channel,
          tensor.element().is_floating() ? value : std::round(value));
    }
  }
}

std::string DescribeValues(const PictureOptions& options, int channels) {
  const char* colours = channels == 1 ? "grey" : options.bgr ? "BGR" : "RGB";
  std::string text = absl::StrCat(colours, channels == 4 ? "A" : "", " from 0 to ", *options.range);
  if (!options.mean.empty()) absl::StrAppend(&text, ", less ", absl::StrJoin(options.mean, ","));
  if (!options.deviation.empty()) {
    absl::StrAppend(&text, ", over ", absl::StrJoin(options.deviation, ","));
  }
  return text;
}

// Free dimensions become 1, and the result must have room for just `count` elements.
Shape ShapeForOne(Shape shape, size_t count, std::string_view what) {
  std::ranges::replace(shape, -1, 1);
  if (CountElements(shape) != count) {
    Fail(Exit::kFile, "it has ", what, ", and the input's shape is ", FormatShape(shape));
  }
  return shape;
}

}  // namespace

Prepared PreparePicture(std::string_view file, ElementType type, const Shape& wanted,
                        PictureOptions options, const Metadata& metadata) {
  const Element& element = ElementOf(type);
  if (element.family != Family::kReal && !element.is_integer()) {
    Fail(Exit::kFile, "a picture cannot be fed as ", element.name);
  }
  CompleteFromMetadata(options, metadata);
  if (!options.range) options.range = element.is_integer() ? 255 : 1;

  const Layout layout = FindLayout(wanted);
  const Picture original = ReadPicture(file, layout.channels);
  Shape shape = wanted;
  int64_t& height = shape[layout.row_axis];
  int64_t& width = shape[layout.row_axis + 1];
  if (height < 0) height = original.height;
  if (width < 0) width = original.width;

  const size_t count = CountElements({height, width, layout.channels});
  if (count == 0 || count > INT32_MAX) {
    Fail(Exit::kFile, "cannot resize it to ", width, "x", height);
  }
  Array tensor(type, ShapeForOne(shape, count, "one picture"));
  Store(Resize(original, static_cast<int>(height), static_cast<int>(width), options.crop), layout,
        options, tensor);

  std::string steps = absl::StrCat(original.width, "x", original.height);
  if (height != original.height || width != original.width) {
    absl::StrAppend(&steps, options.crop ? " cropped and" : "", " resized to ", width, "x", height);
  }
  return {std::move(tensor), absl::StrCat(steps, ", ", DescribeValues(options, layout.channels))};
}

Prepared PrepareSound(std::string_view file, ElementType type, const Shape& wanted,
                      std::optional<int> rate, const Metadata& metadata) {
  const bool is_int16 = type == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16;
  if (ElementOf(type).family != Family::kReal && !is_int16) {
    Fail(Exit::kFile, "a sound cannot be fed as ", ElementOf(type).name);
  }

  const Sound sound = ReadWav(file);
  int stated_rate = 0;
  if (!rate && absl::SimpleAtoi(Lookup(metadata, "sample_rate"), &stated_rate) && stated_rate > 0) {
    rate = stated_rate;
  }
  const std::vector<double> samples = Resample(sound, rate.value_or(sound.rate));

  // The samples go along the last free axis, unless a fixed one is meant for them.
  Shape shape = wanted.empty() ? Shape{-1} : wanted;
  const auto axis = std::ranges::find(shape.rbegin(), shape.rend(), -1);
  if (axis != shape.rend() && std::ranges::max(shape) <= 1) *axis = std::ssize(samples);

  Array tensor(type, ShapeForOne(shape, samples.size(), Plural(samples.size(), "sample")));
  for (size_t i = 0; i < samples.size(); ++i) {
    const double whole = std::clamp(std::round(samples[i] * 32768), -32768.0, 32767.0);
    tensor.SetNumber(i, is_int16 ? whole : samples[i]);
  }

  std::string steps = absl::StrCat(sound.rate, " Hz");
  if (rate && *rate != sound.rate) absl::StrAppend(&steps, " resampled to ", *rate);
  if (sound.channels > 1) absl::StrAppend(&steps, ", ", sound.channels, " channels mixed to one");
  return {std::move(tensor), steps};
}

}  // namespace ortolan::cli
