#include "media/image.h"

#include <gmock/gmock.h>

#include "media/image_file.h"
#include "media/pictures.h"
#include "media/source.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace stillframe {
namespace {

TEST(Crop, TakesTheRectangle) {
  const Image image{{3, 2}, {0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 5, 6, 7, 8, 9}};
  const Image part = crop(image, 1, 1, {2, 1});
  EXPECT_EQ(part.size, (Size{2, 1}));
  EXPECT_THAT(part.rgb, testing::ElementsAre(4, 5, 6, 7, 8, 9));
  EXPECT_THROW(crop(image, 2, 0, {2, 1}), std::logic_error);
}

TEST(ImageFile, ReadsBackWhatItSaved) {
  const TempFolder folder;
  const auto path = folder.path() / "frame[1]";
  const Image image = noise_image({33, 21}, 1);
  save_png(image, path);
  const Image read = decode_image(*open_source(path));
  EXPECT_EQ(read.size, image.size);
  EXPECT_EQ(read.rgb, image.rgb);
}

TEST(ImageFile, NamesAFileItCannotWrite) {
  const TempFolder folder;
  const auto save = [&] { save_png(black_image({1, 1}), folder.path() / "absent/a.png"); };
  EXPECT_THAT(save, fails_with("absent/a.png: cannot be written: No such file"));
}

TEST(ImageFile, RefusesWhatIsNoImage) {
  const TempFolder folder;
  const auto source = open_source(folder.write("a.png", "words"));
  EXPECT_THAT([&] { decode_image(*source); }, fails_with("a.png: is not a JPEG, PNG"));
}

}  // namespace
}  // namespace stillframe
