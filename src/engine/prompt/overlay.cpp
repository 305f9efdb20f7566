#include "engine/prompt/overlay.h"

#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "media/resize.h"

namespace stillframe {
namespace {

constexpr int kSide = 192;  // Of the square that a picture fits.
constexpr int kGap = 4;
constexpr int kColumns = 8;

Size picture_size(Size shown) {
  const double scale = 1.0 * kSide / std::max(shown.width, shown.height);
  const auto side = [&](int length) {
    return std::max(1, static_cast<int>(std::lround(length * scale)));
  };
  return {side(shown.width), side(shown.height)};
}

/// Blends `colour` into each cell of a grid over the picture, but for the listed ones.
void tint_all_but(Image& picture, Size grid, std::span<const int> listed, int first_cell,
                  Colour colour, double opacity) {
  const auto [width, height] = picture.size;
  auto pixel = picture.rgb.begin();
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x, pixel += kPixelBytes) {
      const int row = (2 * y + 1) * grid.height / (2 * height);
      const int column = (2 * x + 1) * grid.width / (2 * width);
      if (std::ranges::binary_search(listed, first_cell + row * grid.width + column)) continue;
      std::transform(colour.begin(), colour.end(), pixel, pixel, [&](double tint, double own) {
        return static_cast<std::uint8_t>(std::lerp(own, tint, opacity));
      });
    }
  }
}

void paste(const Image& picture, int left, int top, Image& sheet) {
  const std::ptrdiff_t line = kPixelBytes * picture.size.width;
  for (int y = 0; y < picture.size.height; ++y) {
    std::copy_n(&picture.rgb[y * line], line,
                &sheet.rgb[kPixelBytes * ((top + y) * sheet.size.width + left)]);
  }
}

}  // namespace

Overlay::Overlay(const MediaLayout& layout, Size shown)
    : patch_grid_(layout.slice.patch_grid()),
      grid_(layout.grid()),
      picture_size_(picture_size(shown)) {
  const int count = std::min(layout.slices, kMostPictures);
  for (std::int64_t i = 0; i < count; ++i) {
    slices_.push_back(static_cast<int>(i * layout.slices / count));
  }
}

void Overlay::add(int slice, const Image& frame) {
  if (pictures_.size() == slices_.size() || slice != slices_[pictures_.size()]) return;
  pictures_.push_back(resize(frame, picture_size_, Filter::kBilinear));
}

void Overlay::mark_reused(int slice, std::span<const int> encoded) {
  const auto shown = std::ranges::find(slices_, slice);
  if (shown == slices_.end()) return;
  tint_all_but(pictures_[shown - slices_.begin()], patch_grid_, encoded, 0, {30, 100, 255}, 0.5);
}

void Overlay::mark_pruned(std::span<const int> kept) {
  for (std::size_t i = 0; i < pictures_.size(); ++i) {
    tint_all_but(pictures_[i], {grid_.columns, grid_.rows}, kept, slices_[i] * grid_.group_size(),
                 {0, 0, 0}, 0.6);
  }
}

std::int64_t Overlay::bytes() const {
  return std::ssize(pictures_) * std::ssize(pictures_.front().rgb);
}

std::int64_t Overlay::most_bytes(int slices) {
  return kPixelBytes * kSide * kSide * std::min(slices, kMostPictures);
}

Image contact_sheet(std::span<const Overlay* const> overlays) {
  struct Place {
    const Image* picture;
    int left;
    int top;
  };
  std::vector<Place> places;
  Size size{kGap, kGap};
  for (const Overlay* overlay : overlays) {
    const std::vector<Image>& pictures = overlay->pictures();
    if (places.size() + pictures.size() > 4 * Overlay::kMostPictures) break;
    const Size cell{pictures.front().size.width + kGap, pictures.front().size.height + kGap};
    const int count = static_cast<int>(pictures.size());
    for (int i = 0; i < count; ++i) {
      places.push_back({&pictures[i], kGap + i % kColumns * cell.width,
                        size.height + i / kColumns * cell.height});
    }
    size = {std::max(size.width, kGap + std::min(count, kColumns) * cell.width),
            size.height + ceil_div(count, kColumns) * cell.height};
  }
  Image sheet = black_image(size);
  std::ranges::fill(sheet.rgb, UINT8_MAX);
  for (const auto& [picture, left, top] : places) paste(*picture, left, top, sheet);
  return sheet;
}

}  // namespace stillframe
