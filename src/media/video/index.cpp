#include "media/video/index.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "media/video/edit_list.h"

namespace stillframe {

void set_index(MediaInfo& info, VideoIndex index) {
  expect(!index.frames.empty(), "a video with a frame");
  info.excerpt.reset();
  info.frame_times.clear();
  double end = index.packets[index.frames.front()].end;
  for (const int packet : index.frames) {
    info.frame_times.push_back(edited_time(index.edits, index.packets[packet].start));
    end = std::max(end, index.packets[packet].end);
  }
  // A corrected index lists frames in the decoder's output order, in which their times may not
  // ascend.
  std::ranges::sort(info.frame_times);
  const double start = info.frame_times.front();
  for (double& time : info.frame_times) time = index.seconds(time - start);
  info.duration = index.seconds(edited_time(index.edits, end) - start);
  info.index = std::make_shared<const VideoIndex>(std::move(index));
}

}  // namespace stillframe
