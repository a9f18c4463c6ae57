// WAV sound files.

#ifndef ORTOLAN_CLI_FORMATS_WAV_H_
#define ORTOLAN_CLI_FORMATS_WAV_H_

#include <string_view>
#include <vector>

namespace ortolan::cli {

struct Sound {
  // The mean of the channels, from -1 to 1.
  std::vector<double> samples;

  int rate = 0;
  int channels = 0;
};

// Takes integer samples of 8 to 32 bits, and floating-point ones.
Sound ReadWav(std::string_view bytes);

// Returns the samples at another rate, without the frequencies that it cannot carry.
std::vector<double> Resample(const Sound& sound, int rate);

}  // namespace ortolan::cli

#endif  // ORTOLAN_CLI_FORMATS_WAV_H_
