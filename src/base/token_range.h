#pragma once

namespace stillframe {

/// Tokens [first, end) of a prompt.
struct TokenRange {
  int first;
  int end;
};

}  // namespace stillframe
