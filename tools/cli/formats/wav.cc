#include "cli/formats/wav.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "cli/data/element.h"
#include "cli/support/bytes.h"

namespace ortolan::cli {
namespace {

constexpr uint64_t kIntegerCoding = 1;
constexpr uint64_t kRealCoding = 3;
constexpr uint64_t kExtensibleCoding = 0xFFFE;
constexpr int kLowestRate = 1000;
constexpr int kHighestRate = 1000000;

// Programs that write to a pipe cannot go back to fill in the length, and leave it this large.
constexpr uint64_t kUnknownLength = 0x7FFF0000;

struct Format {
  uint64_t coding = 0;
  uint64_t channels = 0;
  uint64_t rate = 0;
  uint64_t width = 0;  // Of one sample, in bytes.
};

Format ReadFormat(ByteReader chunk) {
  Format format{
      .coding = chunk.Unsigned(2), .channels = chunk.Unsigned(2), .rate = chunk.Unsigned(4)};
  chunk.Take(6);
  format.width = (chunk.Unsigned(2) + 7) / 8;
  if (format.coding == kExtensibleCoding) {
    chunk.Take(8);
    format.coding = chunk.Unsigned(2);
  }

  const bool is_integer = format.coding == kIntegerCoding && format.width >= 1 && format.width <= 4;
  const bool is_real = format.coding == kRealCoding && (format.width == 4 || format.width == 8);
  if (!is_integer && !is_real) {
    Fail(Exit::kFile, "it uses WAV coding ", format.coding, " with ", 8 * format.width,
         "-bit samples; save it as uncompressed PCM");
  }
  if (format.channels == 0 || format.rate < kLowestRate || format.rate > kHighestRate) {
    Fail(Exit::kFile, "it is damaged: it claims ", format.channels, " channels at ", format.rate,
         " Hz");
  }
  return format;
}

double ReadSample(ByteReader& data, const Format& format) {
  const uint64_t pattern = data.Unsigned(format.width);
  if (format.coding == kRealCoding) {
    return ElementOf(format.width == 4 ? kFloat32 : kFloat64).Decode(pattern);
  }

  // Samples of one byte are unsigned, and wider ones signed.
  if (format.width == 1) return static_cast<double>(pattern) / 128 - 1;
  return static_cast<int32_t>(pattern << (32 - 8 * format.width)) / 0x1p31;
}

Sound ReadSamples(ByteReader data, const Format& format) {
  Sound sound{.rate = static_cast<int>(format.rate), .channels = static_cast<int>(format.channels)};
  sound.samples.resize(data.rest().size() / format.width / format.channels);
  if (sound.samples.empty()) Fail(Exit::kFile, "it holds no sound");

  for (double& mean : sound.samples) {
    for (int i = 0; i < sound.channels; ++i) mean += ReadSample(data, format) / sound.channels;
  }
  return sound;
}

double Sinc(double x) {
  return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
}

}  // namespace

Sound ReadWav(std::string_view bytes) {
  if (bytes.size() < 12 || !bytes.starts_with("RIFF") || bytes.substr(8, 4) != "WAVE") {
    Fail(Exit::kFile, "it does not begin as a WAV file does");
  }

  Format format;
  for (ByteReader reader(bytes, 12); !reader.done();) {
    const std::string_view name = reader.Take(4);
    const uint64_t length = reader.Unsigned(4);
    if (name == "data" && format.channels > 0) {
      const bool runs_to_end = length == 0 || length >= kUnknownLength;
      return ReadSamples(ByteReader(runs_to_end ? reader.rest() : reader.Take(length)), format);
    }

    const std::string_view chunk = reader.Take(length + length % 2);
    if (name == "fmt ") format = ReadFormat(ByteReader(chunk));
  }
  Fail(Exit::kFile, "it holds no sound");
}

std::vector<double> Resample(const Sound& sound, int rate) {
  if (rate == sound.rate) return sound.samples;
  if (rate < kLowestRate || rate > kHighestRate)
    Fail(Exit::kFile, "cannot resample it to ", rate, " Hz");

  // A Lanczos filter, stretched when the rate falls so that it cuts off at the new limit.
  constexpr double kLobes = 16;
  const double step = static_cast<double>(sound.rate) / rate;
  const double stretch = std::max(step, 1.0);
  const int64_t count = std::ssize(sound.samples);

  std::vector<double> result(static_cast<size_t>(std::ceil(static_cast<double>(count) / step)));
  for (size_t i = 0; i < result.size(); ++i) {
    const double centre = static_cast<double>(i) * step;
    const int64_t first = std::max<int64_t>(0, std::llround(centre - kLobes * stretch));
    const int64_t last = std::min<int64_t>(count - 1, std::llround(centre + kLobes * stretch));
    for (int64_t source = first; source <= last; ++source) {
      const double distance = (static_cast<double>(source) - centre) / stretch;
      result[i] += sound.samples[source] * Sinc(distance) * Sinc(distance / kLobes) / stretch;
    }
  }
  return result;
}

}  // namespace ortolan::cli
