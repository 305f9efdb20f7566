#pragma once

namespace stillframe {

/// Rows [first, end) of a prompt.
struct RowSpan {
  int first;
  int end;
};

}  // namespace stillframe
