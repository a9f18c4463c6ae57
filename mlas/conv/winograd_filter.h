// A filter as the points of a form of Winograd's method. Its depth runs [piece][input channel].
//
//   points       [band of 64 output channels][point][panel][depth][width]
//   importances  [depth]: how much each input matters, for judging whether a tile is sound
//   middles      a packed matrix of the middle taps, if the plain filter is not kept beside it

#pragma once

#include "mlas/conv/conv.h"
#include "mlas/conv/winograd_kernels.h"
#include "mlas/conv/winograd_tiles.h"

namespace ortolan::mlas {

inline constexpr size_t kWinogradBand = 64;

const WinogradTransforms& TransformsOf(const Tiling& tiling);

class WinogradFilter {
 public:
  WinogradFilter(const ConvShape& shape, const Tiling& tiling);

  size_t depth() const { return depth_; }

  // Where the parts start.
  size_t band(size_t first_output) const { return first_output * tiling_.points() * depth_; }
  size_t importances() const { return importances_; }
  size_t middles() const { return middles_; }

  // Makes the points and the importances from a filter that is packed for kDirect.
  void Transform(const float* plain, float* transformed) const;

  // For a 3 x 3 filter: makes all three parts from the weights.
  size_t PackedFloats() const;
  void Pack(const float* weights, float* packed) const;

  // Undoes that for the panel of output channels from `column` on, as kDirect would have packed it.
  void Restore(const float* packed, size_t column, float* panel) const;

 private:
  struct Panel;

  void Normalize(float* importances) const;

  const ConvShape& shape_;
  const Tiling& tiling_;
  size_t depth_;
  size_t importances_;
  size_t middles_;
};

}  // namespace ortolan::mlas
