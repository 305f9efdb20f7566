#include "media/video/packet_reader.h"

#include "base/error.h"

namespace stillframe {

PacketReader::PacketReader(const ByteSource& source, const VideoIndex& index)
    : source_(source), index_(index), demuxer_(std::make_unique<Demuxer>(source, index.track)) {}

AVPacket* PacketReader::read(int number) {
  expect(number >= next_, "packets in ascending order");
  AVPacket* packet = can_seek_ ? seek_towards(number) : nullptr;
  for (; next_ <= number; ++next_) {
    packet = demuxer_->next();
    if (packet == nullptr) return nullptr;
  }
  return packet;
}

/// Seeks to the last keyframe at or before packet `number`, if that is ahead, and returns it. If
/// the seek misses, the file is reopened and read sequentially from then on, which is slower but
/// always works.
AVPacket* PacketReader::seek_towards(int number) {
  int target = number;
  while (target > next_ &&
         !(index_.packets[target].keyframe && index_.packets[target].mark.position >= 0)) {
    --target;
  }
  if (target == next_) return nullptr;
  AVPacket* packet = demuxer_->seek_to_keyframe(index_.packets[target].mark);
  next_ = target + 1;
  if (packet == nullptr) {
    demuxer_ = std::make_unique<Demuxer>(source_, index_.track);
    next_ = 0;
    can_seek_ = false;
  }
  return packet;
}

}  // namespace stillframe
