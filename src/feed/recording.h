#pragma once

#include "feed/packet_source.h"

namespace stillframe::feed {

/// Refuses a file that cannot be watched.
MediaInfo probe_recording(const ByteSource& file, const FeedOptions& options);

/// Reads a file through its index, so its frames have the times that they have in any request.
std::unique_ptr<PacketSource> open_recording(std::shared_ptr<const ByteSource> file,
                                             const FeedOptions& options);

}  // namespace stillframe::feed
