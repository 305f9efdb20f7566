#pragma once

#include <functional>
#include <string>

#include "service/call.h"

namespace stillframe::service {

/// Sends the text of one server-sent event.
using SendEvent = std::function<void(std::string)>;

/// Answers a request whose media is loaded, and writes its OpenAI response. Without `send_event`
/// nothing streams, and the answer counts as one that nobody is watching.
///
/// It throws if the request fails before the first event. A later failure is sent as an event.
Outcome respond(Call& call, openai::ApiRequest api, const SendEvent& send_event = {});

}  // namespace stillframe::service
