#pragma once

// Forwards to its new place, until the callers include that.

#include "options/workload.h"
