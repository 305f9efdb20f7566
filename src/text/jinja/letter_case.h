#pragma once

#include "text/marked_text.h"

// Python's methods that change case. A letter may become several, which all take its mark.
namespace stillframe::jinja {

MarkedText lower(const MarkedText& text);
MarkedText upper(const MarkedText& text);
MarkedText capitalize(const MarkedText& text);

}  // namespace stillframe::jinja
