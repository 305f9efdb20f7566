#pragma once

#include "stillframe/media.h"
