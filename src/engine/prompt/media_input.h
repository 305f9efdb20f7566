#pragma once

// The media parts of a request, and how each becomes a source that can be probed and decoded.

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "engine/model.h"
#include "media/media_source.h"
#include "stillframe/request.h"

namespace stillframe {

/// Media that a request names by URL or by uuid. The engine fetches nothing: the service loads
/// `source` before the request gets here.
struct MediaLink {
  /// The URL of its one file, or of each of its frames. Empty if the part has only a uuid.
  std::vector<std::string> urls{};
  bool is_frame_list = false;
  std::optional<std::string> uuid{};
  std::shared_ptr<const MediaSource> source{};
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

/// One opened image or video of a request.
struct MediaInput {
  std::shared_ptr<const MediaSource> media;
  std::optional<std::string> uuid{};  ///< A later request may send this in place of the media.
  PartOptions options{};
  std::optional<Digest> digest{};  ///< The source's, if it has been read through already.
};

/// Opens the part at `place` in a request that has these `options`. Once `stop` is requested,
/// reading the source throws `Cancelled`.
MediaInput open_part(const Media& part, const std::string& place, const MediaOptions& options,
                     const Model& model, const std::stop_token& stop);

}  // namespace stillframe
