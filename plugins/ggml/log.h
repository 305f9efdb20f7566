#pragma once

namespace stillframe::ggml {

/// Lets only ggml's errors through to standard error. Some back ends log the cause, and then abort.
void take_over_log();
/// How many there have been.
int logged_errors();

}  // namespace stillframe::ggml
