#pragma once

#include "text/marked_text.h"

// Python's `str.lower`, `upper` and `capitalize`. A letter may become several ("ß" to "SS"), which
// all keep its mark.
namespace stillframe::jinja {

MarkedText lower(const MarkedText& text);
MarkedText upper(const MarkedText& text);
MarkedText capitalize(const MarkedText& text);

}  // namespace stillframe::jinja
