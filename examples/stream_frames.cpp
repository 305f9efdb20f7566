// Asks about frames that are in memory, prints the answer as it grows, and cancels it once it
// is LENGTH bytes long: stream_frames [LENGTH] [MODEL]

#include <stillframe/engine.h>

#include <cstdint>
#include <iostream>
#include <string>
#include <vector>

namespace {

/// Stands in for a camera: a red square that crosses a white picture in four seconds.
stillframe::Frames capture() {
  constexpr int kFrames = 4;
  constexpr int kWidth = 320;
  constexpr int kHeight = 240;
  constexpr int kSide = kWidth / kFrames;
  std::vector<std::uint8_t> rgb;
  std::vector<double> times;
  for (int frame = 0; frame < kFrames; ++frame) {
    times.push_back(frame);
    for (int y = 0; y < kHeight; ++y) {
      for (int x = 0; x < kWidth; ++x) {
        const std::uint8_t level = x / kSide == frame && y / kSide == 1 ? 0 : 255;
        rgb.insert(rgb.end(), {255, level, level});
      }
    }
  }
  return {.pixels = std::move(rgb), .width = kWidth, .height = kHeight, .times = std::move(times)};
}

}  // namespace

int main(int argc, char** argv) try {
  const std::size_t enough = argc > 1 ? std::stoul(argv[1]) : 80;
  stillframe::ModelOptions model;
  if (argc > 2) model.model = argv[2];
  stillframe::Engine engine{stillframe::Processor(model)};

  stillframe::Stream stream = engine.submit({
      .messages = {{.content = {stillframe::Media{capture()}, "Describe this video in detail."}}},
      .sampling = {.max_tokens = 256},
  });

  std::size_t printed = 0;
  while (const auto delta = stream.next()) {
    std::cout << delta->text << std::flush;
    printed += delta->text.size();
    if (printed >= enough) {
      stream.cancel();  // Another thread could do this too. next() then returns nothing.
      std::cout << " [cancelled]";
    }
  }
  std::cout << "\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
