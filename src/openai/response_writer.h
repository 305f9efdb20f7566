#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/answer/answer.h"

namespace stillframe::openai {

/// A server-sent event.
struct Event {
  std::string data;
  std::string name{};

  /// As it is sent, with the empty line that ends it.
  std::string text() const {
    return (name.empty() ? "" : "event: " + name + "\n") + "data: " + data + "\n\n";
  }
};

/// Writes the response to one request in the shapes of its endpoint: whole, or as a stream.
class ResponseWriter {
 public:
  virtual ~ResponseWriter() = default;

  virtual std::string whole(std::span<const Completion> completions) const = 0;

  /// The events for one new token, which `so_far` includes. The very last ends the stream.
  virtual std::vector<Event> events(int choice, const AnswerStep& step,
                                    const Completion& so_far) = 0;
  /// The events that end a stream that has failed. `error` is from `error_json`.
  virtual std::vector<Event> failure_events(const std::string& error) = 0;
};

}  // namespace stillframe::openai
