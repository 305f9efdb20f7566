#pragma once

#include <ctime>
#include <optional>

#include "openai/json.h"
#include "openai/requests.h"
#include "openai/response_writer.h"

namespace stillframe::openai {

/// The responses of /v1/responses. An answer there is a list of items: its reasoning, its message,
/// and each of its tool calls.
class ResponsesWriter final : public ResponseWriter {
 public:
  /// `id` has no prefix.
  ResponsesWriter(std::string id, const std::string& model, const ApiRequest& api);

  std::string whole(std::span<const Completion> completions) const override;
  std::vector<Event> events(int choice, const AnswerStep& step, const Completion& so_far) override;
  std::vector<Event> failure_events(const std::string& error) override;

 private:
  struct Item {
    enum class Kind { kReasoning, kMessage, kCall };

    Kind kind;
    int call = 0;  ///< Which of the answer's calls it is.

    bool operator==(const Item&) const = default;
  };

  std::string id_of(Item item) const;
  /// With no `status`, the item as it is when it opens.
  Json item_json(Item item, const Completion& completion, const char* status = nullptr) const;
  Json finished_json(const Completion& completion) const;

  void emit(const std::string& type, const Json& fields);
  /// Emits an event about the open item.
  void emit_in_item(const std::string& type, const Json& fields);
  /// Adds text to an item, which is opened first if another one is open.
  void extend(Item item, const std::string& text, const Completion& so_far);
  void close_item(const Completion& so_far, const char* status);

  std::string id_;
  Format format_;
  Json response_;  // As it is before there is any output.
  // The state of a stream.
  std::vector<Event> pending_;
  int sequence_number_ = 0;
  int items_closed_ = 0;
  std::optional<Item> open_;
};

}  // namespace stillframe::openai
