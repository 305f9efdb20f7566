#pragma once

#include <gmock/gmock.h>

#include "stillframe/error.h"

namespace stillframe {

/// Matches a callable that throws an `Error` whose message holds every fragment.
template <class... Fragments>
auto fails_with(const Fragments&... fragments) {
  return testing::ThrowsMessage<Error>(testing::AllOf(testing::HasSubstr(fragments)...));
}

}  // namespace stillframe
