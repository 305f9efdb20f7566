// Prints a line whenever the answer to a question turns to yes, and back.
//
//     watch_camera rtsp://camera/stream "Is there a person?" [MODEL]

#include <stillframe/engine.h>

#include <iostream>

int main(int argc, char** argv) try {
  using namespace stillframe;
  if (argc < 3) {
    std::cerr << "Usage: watch_camera FILE_OR_URL QUESTION [MODEL]\n";
    return 2;
  }
  const std::string source = argv[1];
  WatchRequest request{.source = MediaFile{source}, .options = {.when = {argv[2]}}};
  if (source.find("://") != std::string::npos) request.source = StreamUrl{source};

  Engine engine(Processor(argc > 3 ? ModelOptions{.model = argv[3]} : ModelOptions()));
  Watch watch = engine.watch(request);
  while (const std::optional<WatchEvent> event = watch.next()) {
    if (const auto* start = std::get_if<EventStart>(&*event)) {
      std::cout << "yes from " << start->start.seconds << " s\n" << std::flush;
    } else if (const auto* end = std::get_if<EventEnd>(&*event)) {
      std::cout << "no from " << end->end.seconds << " s\n" << std::flush;
    } else if (const auto* warning = std::get_if<WatchWarning>(&*event)) {
      std::cerr << warning->message << '\n';
    }
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
