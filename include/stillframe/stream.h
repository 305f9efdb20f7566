#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stillframe/completion.h"
#include "stillframe/progress.h"

namespace stillframe {

class StreamState;

/// What one token adds to an answer.
struct Delta {
  int index;  ///< Which of the request's `n` answers it belongs to.
  /// Valid UTF-8. It is empty while text is held back, which happens within a character and at what
  /// may be the start of a stop string.
  std::string text;
  GeneratedToken token;
  std::optional<FinishReason> finish_reason;  ///< Set on the last token of the answer.
  std::string reasoning{};
  std::vector<ToolCallDelta> tool_calls{};
};

/// A request in progress. It runs whether or not it is read, so a slow reader delays no other
/// request, and what is unread never outgrows the answers themselves.
///
/// One thread at a time may read a stream. It may outlive its engine.
class Stream {
 public:
  explicit Stream(std::unique_ptr<StreamState> state);
  Stream(Stream&&) noexcept;
  Stream& operator=(Stream&&) noexcept;
  /// Cancels the request, and waits until it has given back its memory.
  ~Stream();

  /// Waits for the next token. Returns nothing once the request has finished or been cancelled, and
  /// throws if it has failed. While it waits, it calls `on_progress` on this thread.
  std::optional<Delta> next(const ProgressCallback& on_progress = {});

  /// Waits for the end, skipping any unread tokens, and returns the `n` answers. Only the first
  /// reports on the media. Throws if the request failed, or was cancelled before it finished.
  std::vector<Completion> result();

  /// Stops the request at whatever stage it is in, without waiting. Any thread may call it.
  void cancel();

 private:
  std::unique_ptr<StreamState> state_;
};

}  // namespace stillframe
