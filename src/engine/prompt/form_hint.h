#pragma once

#include <span>
#include <string>

#include "stillframe/completion.h"
#include "stillframe/message.h"

namespace stillframe {

/// A grammar only forbids tokens, so a model that is not told of the form must guess what each of
/// its fields is for. This is what to tell it, or empty if the messages already do.
std::string form_hint(const StructuredOutputs& form, std::span<const Message> messages,
                      bool reads_schemas);

}  // namespace stillframe
