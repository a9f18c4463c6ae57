// A filter as the points of a form of Winograd's method. Its depth runs [piece][input channel].
//
//   points       [band of 64 output channels][point][panel][depth][width]
//   importances  [depth]: how much each input matters, for judging whether a tile is sound
//   middles      a packed matrix of the middle taps, if the plain filter is not kept beside it
//
// In another arithmetic each point is a converted matrix, and the last part is the whole filter as
// kDirect takes it.

#pragma once

#include "mlas/conv/conv.h"
#include "mlas/conv/winograd_kernels.h"
#include "mlas/conv/winograd_tiles.h"

namespace ortolan::mlas {

inline constexpr size_t kWinogradBand = 64;

const WinogradTransforms& TransformsOf(const Tiling& tiling);

class WinogradFilter {
 public:
  WinogradFilter(const ConvShape& shape, const Tiling& tiling,
                 Arithmetic arithmetic = Arithmetic::kPlain);

  size_t depth() const { return depth_; }
  size_t point_floats() const { return point_floats_; }

  // Where the parts start.
  size_t band(size_t first_output) const { return first_output * tiling_.points() * depth_; }
  size_t importances() const { return importances_; }
  size_t middles() const { return middles_; }

  // Makes the points and the importances from a filter that is packed for kDirect.
  void Transform(const float* plain, float* transformed) const;

  // Makes all three parts from the weights. In plain float32 the filter must be 3 x 3.
  size_t PackedFloats() const;
  size_t PackingFloats() const;
  void Pack(const float* weights, float* packed, float* scratch) const;

  // The parts of a filter in another arithmetic.
  PackedMatrix Point(const float* packed, size_t point) const {
    return {packed + point * point_floats_, depth_, shape_.group_outputs, arithmetic_};
  }
  PackedMatrix Direct(const float* packed) const {
    return {packed + middles_, shape_.group_depth(), shape_.group_outputs, arithmetic_};
  }

  // Undoes a plain Pack for the panel of output channels from `column` on, as kDirect would have
  // packed it.
  void Restore(const float* packed, size_t column, float* panel) const;

 private:
  struct Panel;

  void PackPlain(const float* weights, float* packed) const;
  void PackConverted(const float* weights, float* packed, float* scratch) const;
  void Normalize(float* importances) const;

  const ConvShape& shape_;
  const Tiling& tiling_;
  Arithmetic arithmetic_;
  size_t depth_;
  size_t point_floats_;
  size_t importances_;
  size_t middles_;
};

}  // namespace ortolan::mlas
