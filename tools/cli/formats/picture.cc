#include "cli/formats/picture.h"

#include <stb_image.h>
#include <stb_image_resize2.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <memory>

#include "cli/support/bytes.h"

namespace ortolan::cli {
namespace {

constexpr int kUpright = 1;

struct JpegParts {
  std::string_view exif;

  // Everything from the first scan on.
  std::string_view scans;
};

bool IsJpeg(std::string_view file) { return file.starts_with("\xFF\xD8"); }

JpegParts SplitJpeg(std::string_view file) {
  constexpr uint64_t kStartOfScan = 0xDA;
  JpegParts parts;
  for (ByteReader reader(file, 2);;) {
    // A marker is a code after any number of 0xFF bytes.
    uint64_t code = 0xFF;
    reader.Take(reader.rest().find('\xFF'));
    while (code == 0xFF) code = reader.Unsigned(1);
    if (code == kStartOfScan) return {parts.exif, reader.rest()};

    const std::string_view segment = reader.Take(reader.Unsigned(2, true) - 2);
    if (segment.starts_with(std::string_view("Exif\0\0", 6))) parts.exif = segment.substr(6);
  }
}

// The EXIF block of a JPEG or a PNG, which has the layout of a TIFF file, or nothing.
std::string_view FindExif(std::string_view file) {
  if (IsJpeg(file)) return SplitJpeg(file).exif;
  if (!file.starts_with("\x89PNG")) return {};

  for (ByteReader reader(file, 8); !reader.done(); reader.Take(4)) {
    const uint64_t length = reader.Unsigned(4, true);
    const bool is_exif = reader.Take(4) == "eXIf";
    const std::string_view chunk = reader.Take(length);
    if (is_exif) return chunk;
  }
  return {};
}

// The decoder makes up the pixels that a JPEG or a BMP lacks, and says nothing.
bool IsCutOff(std::string_view file) {
  constexpr std::string_view kEndOfImage = "\xFF\xD9";
  if (IsJpeg(file)) return SplitJpeg(file).scans.find(kEndOfImage) == std::string_view::npos;
  return file.starts_with("BM") && ByteReader(file, 2).Unsigned(4) > file.size();
}

// A few bytes must not make the decoder fill gigabytes. At best, a BMP spends a bit on a pixel, a
// JPEG a bit on a block of 64, and a PNG deflates a bit for each pixel to a thousandth.
void RequireRoomFor(std::string_view file, int64_t width, int64_t height) {
  constexpr int64_t kMostPixels = int64_t{1} << 27;
  const int64_t pixels_per_byte = 8 * (file.starts_with("BM") ? 1 : IsJpeg(file) ? 64 : 1032);
  if (width < 1 || height < 1 || width * height > kMostPixels) {
    Fail(Exit::kFile, "it has ", width, "x", height, " pixels; the tool reads 1 to ", kMostPixels);
  }
  if (width * height > pixels_per_byte * std::ssize(file)) {
    Fail(Exit::kFile, "it is cut off: ", file.size(), " bytes cannot hold ", width, "x", height,
         " pixels");
  }
}

// EXIF's code, from 1 to 8, for how the stored rows and columns lie in the scene.
int OrientationOf(std::string_view file) try {
  constexpr uint64_t kOrientationTag = 0x112;
  const std::string_view exif = FindExif(file);
  if (exif.empty()) return kUpright;

  const bool big_endian = exif.starts_with("MM");
  ByteReader directory(exif, ByteReader(exif, 4).Unsigned(4, big_endian));
  for (uint64_t left = directory.Unsigned(2, big_endian); left > 0; --left) {
    ByteReader entry(directory.Take(12));
    if (entry.Unsigned(2, big_endian) != kOrientationTag) continue;
    entry.Take(6);
    return static_cast<int>(entry.Unsigned(2, big_endian));
  }
  return kUpright;
} catch (const Failure&) {
  // Viewers, too, show a picture whose pixels are sound and whose annotations are damaged.
  return kUpright;
}

Picture Blank(int height, int width, int channels) {
  return {height, width, channels,
          std::vector<float>(static_cast<size_t>(height) * width * channels)};
}

void StorePixel(const stbi_us* rgba, int channels, float* pixel) {
  const auto level = [&](int channel) { return static_cast<float>(rgba[channel]) / 65535; };
  const auto over_white = [&](int channel) { return level(channel) * level(3) + (1 - level(3)); };

  if (channels == 1) {
    *pixel = 0.299F * over_white(0) + 0.587F * over_white(1) + 0.114F * over_white(2);
    return;
  }
  for (int i = 0; i < channels; ++i) pixel[i] = channels == 4 ? level(i) : over_white(i);
}

}  // namespace

Picture ReadPicture(std::string_view bytes, int channels) {
  const auto* data = reinterpret_cast<const stbi_uc*>(bytes.data());
  const int length = static_cast<int>(std::min<size_t>(bytes.size(), INT_MAX));
  int width = 0;
  int height = 0;
  if (stbi_info_from_memory(data, length, &width, &height, nullptr) != 0) {
    RequireRoomFor(bytes, width, std::abs(int64_t{height}));
  }

  const std::unique_ptr<stbi_us[], void (*)(void*)> rgba(
      stbi_load_16_from_memory(data, length, &width, &height, nullptr, 4), stbi_image_free);
  if (!rgba) {
    const char* reason = stbi_failure_reason();
    Fail(Exit::kFile, "cannot decode it as PNG, JPEG or BMP: ", reason ? reason : "it is damaged");
  }
  if (IsCutOff(bytes)) Fail(Exit::kFile, "it is cut off: the end of the picture is missing");

  const int code = OrientationOf(bytes);
  const bool transposed = code >= 5 && code <= 8;
  const bool columns_reversed = code == 2 || code == 3 || code == 7 || code == 8;
  const bool rows_reversed = code == 3 || code == 4 || code == 6 || code == 7;

  Picture picture = transposed ? Blank(width, height, channels) : Blank(height, width, channels);
  const stbi_us* source = rgba.get();
  for (int row = 0; row < height; ++row) {
    for (int column = 0; column < width; ++column, source += 4) {
      const int y = rows_reversed ? height - 1 - row : row;
      const int x = columns_reversed ? width - 1 - column : column;
      StorePixel(source, channels, transposed ? &picture.at(x, y, 0) : &picture.at(y, x, 0));
    }
  }
  return picture;
}

Picture Resize(const Picture& picture, int height, int width, bool crop) {
  if (height == picture.height && width == picture.width) return picture;

  // How much wider the source is than the target, for their heights.
  const double excess = (1.0 * picture.width / picture.height) / (1.0 * width / height);
  const int kept_width =
      crop && excess > 1 ? std::max<int>(1, picture.width / excess) : picture.width;
  const int kept_height =
      crop && excess < 1 ? std::max<int>(1, picture.height * excess) : picture.height;
  const size_t row_length = static_cast<size_t>(picture.width) * picture.channels;
  const size_t corner = (picture.height - kept_height) / 2 * row_length +
                        (picture.width - kept_width) / 2 * picture.channels;

  const stbir_pixel_layout layout = picture.channels == 1   ? STBIR_1CHANNEL
                                    : picture.channels == 3 ? STBIR_RGB
                                                            : STBIR_4CHANNEL;
  Picture result = Blank(height, width, picture.channels);
  if (stbir_resize(&picture.values[corner], kept_width, kept_height,
                   static_cast<int>(row_length * sizeof(float)), result.values.data(), width,
                   height, 0, layout, STBIR_TYPE_FLOAT, STBIR_EDGE_CLAMP,
                   STBIR_FILTER_TRIANGLE) == nullptr) {
    Fail(Exit::kFile, "cannot resize it to ", width, "x", height);
  }
  return result;
}

}  // namespace ortolan::cli
