// PNG, JPEG and BMP pictures.

#ifndef ORTOLAN_CLI_FORMATS_PICTURE_H_
#define ORTOLAN_CLI_FORMATS_PICTURE_H_

#include <string_view>
#include <vector>

namespace ortolan::cli {

struct Picture {
  int height = 0;
  int width = 0;
  int channels = 0;

  // [height][width][channels], from 0 to 1.
  std::vector<float> values;

  float& at(int row, int column, int channel) {
    return values[(static_cast<size_t>(row) * width + column) * channels + channel];
  }
};

// Decodes a picture as a viewer would show it: turned as its EXIF data says, and laid over white
// where it is transparent. `channels` is 1 for grey, 3 for RGB, or 4 to keep the transparency.
Picture ReadPicture(std::string_view bytes, int channels);

// Bilinear, with averaging when it shrinks. `crop` keeps the proportions and cuts off the excess.
Picture Resize(const Picture& picture, int height, int width, bool crop);

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_FORMATS_PICTURE_H_
