#include "engine/media/image_run.h"

#include <deque>

#include "base/cancellation.h"
#include "engine/media/slice_queue.h"
#include "prune/changes.h"

namespace stillframe {

std::vector<EncodedImage> encode_image_run(const RequestContext& request,
                                           std::span<MediaItem> images,
                                           std::span<const Digest> keys) {
  Stopwatch stopwatch;
  std::deque<ItemOutput> outputs;
  std::vector<std::vector<DecodedSlice>> tiles(images.size());  // [image][tile]
  for (std::size_t i = 0; i < images.size(); ++i) {
    throw_if_stopped(request.options.stop);
    ItemOutput& output =
        outputs.emplace_back(request, images[i], std::make_shared<MediaEmbeddings>());
    images[i].decode_slices(request.memory.costs.threads, [&](DecodedSlice tile) {
      output.draw(tile);
      tiles[i].push_back(std::move(tile));
    });
  }
  request.timings.media += stopwatch.lap();

  const MediaItem& first = images.front();
  SliceQueue queue(request.worker, request.mailbox,
                   encoding_of(first, request, static_cast<int>(images.size())));
  for (int place = 0; place < first.layout().slices; ++place) {
    ChangeTracker changes(first.layout().slice.patch_size, first.options().video_reuse_threshold);
    for (std::size_t i = 0; i < images.size(); ++i) {
      DecodedSlice& tile = tiles[i][place];
      tile.patches_with_reuse = changes.next(tile.frames).planned;
      queue.push(outputs[i].task_for(std::move(tile)));
    }
  }
  queue.finish();

  std::vector<EncodedImage> encoded;
  encoded.reserve(images.size());
  for (std::size_t i = 0; i < images.size(); ++i) {
    encoded.push_back({outputs[i].finish(keys[i]), outputs[i].patches_encoded()});
  }
  return encoded;
}

}  // namespace stillframe
