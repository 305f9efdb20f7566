#pragma once

namespace stillframe {

/// Rows [first, end) of a prompt.
struct TokenRange {
  int first;
  int end;
};

}  // namespace stillframe
