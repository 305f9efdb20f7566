#pragma once

#include <memory>

#include "media/video/demuxer.h"
#include "media/video/index.h"

namespace stillframe {

/// Reads the packets of an indexed video by number, in ascending order, and seeks over the gaps.
class PacketReader {
 public:
  /// `source` and `index` must outlive this object.
  PacketReader(const ByteSource& source, const VideoIndex& index);

  const Demuxer& demuxer() const { return *demuxer_; }

  /// The packet is valid until the next call. Null if the demuxer ends before the index does.
  AVPacket* read(int number);

 private:
  AVPacket* seek_towards(int number);

  const ByteSource& source_;
  const VideoIndex& index_;
  std::unique_ptr<Demuxer> demuxer_;
  int next_ = 0;
  bool can_seek_ = true;
};

}  // namespace stillframe
