#pragma once

// The media parts of a request, and how each becomes a source that can be probed and decoded.

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/error.h"
#include "media/media_source.h"
#include "media/pipe_media.h"
#include "stillframe/request.h"

namespace stillframe {

/// Media that a request names by URL or by uuid. The engine fetches nothing: the service loads
/// `source` before the request gets here.
struct MediaLink {
  /// The URL of its one file, or of each of its frames. Loading clears them.
  std::vector<std::string> urls{};
  bool is_frame_list = false;
  std::optional<std::string> uuid{};
  /// In place of URLs, data that a caller in this process gave with a uuid. Loading clears it.
  std::optional<Media> unopened{};
  std::shared_ptr<const MediaSource> source{};
  bool is_recalled = false;  ///< Whether `source` was found by its uuid, and so has no pixels.

  bool is_only_uuid() const { return urls.empty() && !unopened && !source; }
};

/// A part whose source is open already.
Media media_of(std::shared_ptr<const MediaSource> source);

/// The link behind a part. Null if the part holds its own data.
MediaLink* link_of(const Media& media);

/// The `Media` parts of a request's messages or of its raw prompt, in order.
std::vector<Media*> media_parts(Request& request);

/// Empties the request's messages and prompt. Once a `PromptPlan` has been made of them, this
/// leaves the plan as the only holder of the media, which is then freed as soon as it is encoded.
void drop_prompt(Request& request);

/// Calls `work`, and blames any `Error` from it on the part at `place`.
template <class Work>
decltype(auto) in_part(std::string_view place, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    fail_in_part(place, error);
  }
}

/// One opened image or video of a request.
struct MediaInput {
  std::shared_ptr<const MediaSource> media;
  std::optional<std::string> uuid{};  ///< A later request may send this in place of the media.
  PartOptions options{};
  bool is_recalled = false;  ///< See `MediaLink`.
};

/// Opens the bytes of the image or video file that a part has led to.
std::shared_ptr<const MediaSource> open_encoded(std::shared_ptr<const ByteSource> bytes,
                                                const Media& part, const std::stop_token& stop);

/// Opens the part at `place` in its request. Every later error from the source names that place as
/// the part at fault. Once `stop` is requested, reading the source throws `Cancelled`.
MediaInput open_part(const Media& part, const std::string& place, const PipeOptions& pipe = {},
                     const std::stop_token& stop = {});

}  // namespace stillframe
