#pragma once

namespace stillframe {

enum class MediaKind { kImage, kVideo };

}  // namespace stillframe
