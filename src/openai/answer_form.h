#pragma once

// Reads what a request asks of its answer's form: structured outputs, and tools.

#include <string>
#include <string_view>

#include "checkpoint/config.h"
#include "stillframe/request.h"

namespace stillframe::openai {

/// Parses a request's body. Each JSON schema in it stays a text, so that its keys keep their order.
Config parse_body(std::string_view text);

/// Reads whichever field gives the answer a form, and returns its name. Empty if there is none.
std::string read_structured_outputs(const Config& body, bool is_for_responses,
                                    StructuredOutputs& form);

/// Reads `schema`, `choice`, `regex` and `grammar`, which a watch has as the command has its flags.
StructuredOutputs read_flat_form(const Config& fields);

/// Takes tools in the shapes of both /v1/chat/completions and /v1/responses.
void read_tools(const Config& body, Request& request);

}  // namespace stillframe::openai
