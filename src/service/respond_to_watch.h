#pragma once

#include <stop_token>
#include <string>

#include "service/respond.h"

namespace stillframe::service {

/// Answers POST /v1/watch with server-sent events, until the source ends or `stop` is requested.
/// Throws only if nothing has been sent yet.
Outcome respond_to_watch(Call& call, std::string body, const SendEvent& send_event,
                         std::stop_token stop);

}  // namespace stillframe::service
