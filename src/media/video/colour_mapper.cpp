#include "media/video/colour_mapper.h"

#include <algorithm>
#include <cmath>

namespace stillframe {
namespace {

using Vector3 = std::array<double, 3>;
using Matrix3 = std::array<Vector3, 3>;

Vector3 operator*(const Matrix3& matrix, const Vector3& vector) {
  Vector3 product{};
  for (int i = 0; i < 3; ++i) {
    for (int k = 0; k < 3; ++k) product[i] += matrix[i][k] * vector[k];
  }
  return product;
}

Matrix3 operator*(const Matrix3& left, const Matrix3& right) {
  Matrix3 product{};
  for (int j = 0; j < 3; ++j) {
    const Vector3 column = left * Vector3{right[0][j], right[1][j], right[2][j]};
    for (int i = 0; i < 3; ++i) product[i][j] = column[i];
  }
  return product;
}

Matrix3 diagonal(const Vector3& v) { return {{{v[0], 0, 0}, {0, v[1], 0}, {0, 0, v[2]}}}; }

Matrix3 inverse(const Matrix3& m) {
  const auto cofactor = [&](int i, int j) {
    return m[(i + 1) % 3][(j + 1) % 3] * m[(i + 2) % 3][(j + 2) % 3] -
           m[(i + 1) % 3][(j + 2) % 3] * m[(i + 2) % 3][(j + 1) % 3];
  };
  double determinant = 0;
  for (int j = 0; j < 3; ++j) determinant += m[0][j] * cofactor(0, j);
  Matrix3 result{};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) result[j][i] = cofactor(i, j) / determinant;
  }
  return result;
}

/// A chromaticity as CIE XYZ, with a luminance of 1.
Vector3 xyz_of(AVCIExy chromaticity) {
  const double x = av_q2d(chromaticity.x);
  const double y = av_q2d(chromaticity.y);
  return {x / y, 1, (1 - x - y) / y};
}

Matrix3 rgb_to_xyz(const AVColorPrimariesDesc& gamut) {
  const auto [red, green, blue] = gamut.prim;
  Matrix3 primaries{};
  for (int i = 0; i < 3; ++i) primaries[i] = {xyz_of(red)[i], xyz_of(green)[i], xyz_of(blue)[i]};
  return primaries * diagonal(inverse(primaries) * xyz_of(gamut.wp));
}

/// Bradford's chromatic adaptation, in XYZ, which takes one white to another.
Matrix3 adaptation(AVCIExy from, AVCIExy to) {
  constexpr Matrix3 kCones{
      {{0.8951, 0.2664, -0.1614}, {-0.7502, 1.7135, 0.0367}, {0.0389, -0.0685, 1.0296}}};
  return inverse(kCones) * diagonal(kCones * xyz_of(to)) *
         inverse(diagonal(kCones * xyz_of(from))) * kCones;
}

// In nits: HDR reference white (ITU-R BT.2408), and the peak of HLG and of most PQ video. The peak
// is fixed because a file may state its own on only some frames, and the result must not depend on
// where decoding began.
constexpr double kReferenceWhite = 203;
constexpr double kPeakNits = 1000;
constexpr auto kPeak = static_cast<float>(kPeakNits / kReferenceWhite);

constexpr double kDisplayGamma = 2.4;  // ITU-R BT.1886
constexpr int kEncodedSteps = 1 << 14;

/// The light that a signal from 0 to 1 stands for, where white is 1. The HDR curves are those of
/// ITU-R BT.2100. HLG gives the light of the scene, where the peak is 1.
double light_of(AVColorTransferCharacteristic transfer, double signal) {
  switch (transfer) {
    case AVCOL_TRC_SMPTE2084: {
      const double root = std::pow(signal, 1 / 78.84375);
      const double ratio = std::max(root - 0.8359375, 0.0) / (18.8515625 - 18.6875 * root);
      return 10'000 / kReferenceWhite * std::pow(ratio, 1 / 0.1593017578125);
    }
    case AVCOL_TRC_ARIB_STD_B67:
      return signal <= 0.5 ? signal * signal / 3
                           : (std::exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12;
    case AVCOL_TRC_LINEAR:
      return signal;
    case AVCOL_TRC_LOG:
      return std::pow(10, 2 * (signal - 1));
    case AVCOL_TRC_LOG_SQRT:
      return std::pow(10, 2.5 * (signal - 1));
    default:  // For SDR only the gamut changes: this curve is removed and then applied again.
      return std::pow(signal, kDisplayGamma);
  }
}

/// What to multiply a pixel by, given its brightest channel. Light up to the knee is kept. Above
/// it, a Möbius curve starts with a slope of 1 and brings the peak to white.
float tone_mapping_gain(float brightest) {
  constexpr float kKnee = 0.5F;
  constexpr float kBend = 1 / (1 - kKnee) - 1 / (kPeak - kKnee);
  const float excess = brightest - kKnee;
  return excess <= 0 ? 1 : (kKnee + excess / (1 + kBend * excess)) / brightest;
}

}  // namespace

ColourMapper::ColourMapper(Colorimetry colorimetry)
    : colorimetry_(colorimetry), light_(UINT16_MAX + 1), encoded_(kEncodedSteps + 1) {
  for (int code = 0; code <= UINT16_MAX; ++code) {
    light_[code] = static_cast<float>(light_of(colorimetry.transfer, code / double{UINT16_MAX}));
  }
  for (int step = 0; step <= kEncodedSteps; ++step) {
    const double signal = std::pow(step / double{kEncodedSteps}, 2 / kDisplayGamma);
    encoded_[step] = static_cast<std::uint8_t>(std::lround(UINT8_MAX * signal));
  }

  const AVColorPrimariesDesc* to = av_csp_primaries_desc_from_id(AVCOL_PRI_BT709);
  const AVColorPrimariesDesc* from = av_csp_primaries_desc_from_id(colorimetry.primaries);
  // The corners of SMPTE 428 are those of XYZ, which no matrix of chromaticities describes.
  if (from == nullptr || colorimetry.primaries == AVCOL_PRI_SMPTE428) {
    from = colorimetry.is_hdr() ? av_csp_primaries_desc_from_id(AVCOL_PRI_BT2020) : to;
  }
  const Matrix3 to_xyz = rgb_to_xyz(*from);
  const Matrix3 to_bt709 = inverse(rgb_to_xyz(*to)) * adaptation(from->wp, to->wp) * to_xyz;
  for (int i = 0; i < 3; ++i) {
    std::ranges::copy(to_bt709[i], to_bt709_[i].begin());
    luminance_[i] = static_cast<float>(to_xyz[1][i]);
  }
}

void ColourMapper::map(const DeepRow& from, std::uint8_t* to, int to_step, int pixels) const {
  const bool is_hlg = colorimetry_.transfer == AVCOL_TRC_ARIB_STD_B67;
  const bool is_hdr = colorimetry_.is_hdr();
  for (std::ptrdiff_t x = 0; x < pixels; ++x, to += to_step) {
    const std::ptrdiff_t at = x * from.step;
    const Rgb light{light_[from.red[at]], light_[from.green[at]], light_[from.blue[at]]};
    const auto weigh = [&](const Rgb& weights) {
      return weights[0] * light[0] + weights[1] * light[1] + weights[2] * light[2];
    };
    const Rgb mapped{weigh(to_bt709_[0]), weigh(to_bt709_[1]), weigh(to_bt709_[2])};
    // HLG's system gamma of 1.2 acts on the luminance. On each channel it would oversaturate.
    float gain = is_hlg ? kPeak * std::pow(weigh(luminance_), 0.2F) : 1;
    if (is_hdr) gain *= tone_mapping_gain(gain * std::ranges::max(mapped));
    for (int c = 0; c < 3; ++c) {
      const float root = std::sqrt(std::clamp(gain * mapped[c], 0.0F, 1.0F));
      to[c] = encoded_[static_cast<int>(root * kEncodedSteps)];
    }
  }
}

}  // namespace stillframe
