// The types of stillframe/request.h.

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "bindings.h"
#include "engine/prompt/media_input.h"
#include "openai/messages.h"
#include "values.h"

namespace stillframe::python {
namespace {

template <std::size_t Axes>
using ByteArray = nb::ndarray<const std::uint8_t, nb::ndim<Axes>, nb::c_contig, nb::device::cpu>;

/// Keeps a reference to the array, and copies nothing.
template <class Array>
Bytes borrow(const Array& array) {
  return {{array.data(), array.size()}, std::make_shared<Array>(array)};
}

/// `pixels` is [frames, height, width, channels].
Frames make_frames(const ByteArray<4>& pixels, std::vector<double> times, double duration,
                   bool is_sampled) {
  const auto side = [&](int axis) {
    return static_cast<int>(std::min<std::size_t>(pixels.shape(axis), kMaxPixels + 1));
  };
  return {borrow(pixels), side(2), side(1), side(3), std::move(times), duration, is_sampled};
}

using MediaData = std::variant<Frames, ByteArray<1>, std::filesystem::path>;

/// `fields` are the other keys of the part at `place`, such as "start" or "uuid".
Media make_media(const MediaData& data, bool is_image, std::string name, nb::handle fields,
                 const std::string& place) {
  Media media{.data = {},
              .kind = is_image ? MediaKind::kImage : MediaKind::kVideo,
              .name = std::move(name)};
  if (const auto* frames = std::get_if<Frames>(&data)) {
    media.data = *frames;
  } else if (const auto* bytes = std::get_if<ByteArray<1>>(&data)) {
    media.data = borrow(*bytes);
  } else {
    media.data = MediaFile{std::get<std::filesystem::path>(data)};
  }
  if (auto uuid = openai::read_part_fields(to_config(fields, place), media)) {
    // Only a link can carry a uuid.
    media.data = std::make_shared<MediaLink>(MediaLink{.uuid = std::move(uuid), .unopened = media});
  }
  return media;
}

}  // namespace

void bind_request(nb::module_& module) {
  nb::class_<Frames>(module, "Frames").def(nb::new_(&make_frames));
  nb::class_<Media>(module, "Media").def(nb::new_(&make_media));
  nb::class_<Message>(module, "Message").def_rw("content", &Message::content);
  nb::class_<RawPrompt>(module, "RawPrompt")
      .def(nb::init<std::variant<std::string, std::vector<int>>, std::vector<Media>>());
  nb::class_<Request>(module, "Request")
      .def_static("of_messages",
                  [](std::vector<Message> messages) { return Request{std::move(messages)}; })
      .def_static("of_prompt",
                  [](RawPrompt prompt) { return Request{.prompt = std::move(prompt)}; });

  // OpenAI's shapes of a message and a part are read by the same code as in the server.
  module.def("read_message", [](nb::handle message, const std::string& place) {
    return openai::read_message(to_config(message, place));
  });
  module.def("read_part", [](nb::handle part, const std::string& place) {
    return openai::read_part(to_config(part, place));
  });
}

}  // namespace stillframe::python
