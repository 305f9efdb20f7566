#include "media.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/error.h"
#include "bindings.h"
#include "media/pixel_media.h"

namespace stillframe::python {
namespace {

/// [frames, height, width, channels]
using Frames = nb::ndarray<const std::uint8_t, nb::ndim<4>, nb::c_contig, nb::device::cpu>;

Media of_source(std::shared_ptr<const ByteSource> source, bool is_image,
                const Cancellation& cancel) {
  return {media_of_file(stoppable(std::move(source), cancel.get_token()),
                        is_image ? Animation::kFirstPicture : Animation::kAsVideo)};
}

Media of_file(const std::filesystem::path& path, bool is_image, const Cancellation& cancel) {
  const nb::gil_scoped_release released;
  return of_source(open_source(path), is_image, cancel);
}

Media of_bytes(std::string name, const nb::bytes& bytes, bool is_image,
               const Cancellation& cancel) {
  return of_source(source_of_bytes(std::move(name), {bytes.c_str(), bytes.size()}), is_image,
                   cancel);
}

/// Keeps the array, and copies nothing.
Media of_pixels(std::string name, const Frames& frames, std::vector<double> times, double duration,
                bool is_sampled) {
  expect(frames.shape(0) == std::max<std::size_t>(times.size(), 1), "a time for each frame");
  const auto side = [&](int axis) {
    return static_cast<int>(std::min<std::size_t>(frames.shape(axis), kMaxPixels + 1));
  };
  return {
      media_of_pixels(std::move(name), {.bytes = {std::make_shared<Frames>(frames), frames.data()},
                                        .size = {side(2), side(1)},
                                        .channels = side(3),
                                        .times = std::move(times),
                                        .duration = duration,
                                        .is_sampled = is_sampled})};
}

}  // namespace

void bind_media(nb::module_& module) {
  nb::class_<Cancellation>(module, "Cancellation")
      .def(nb::init())
      .def(
          "cancel", [](Cancellation& cancellation) { cancellation.request_stop(); },
          nb::call_guard<nb::gil_scoped_release>());
  nb::class_<Media>(module, "Media")
      .def_static("of_file", of_file)
      .def_static("of_bytes", of_bytes)
      .def_static("of_pixels", of_pixels);
}

}  // namespace stillframe::python
