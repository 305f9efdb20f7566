#pragma once

#include <functional>
#include <span>

#include "batch/input_file.h"
#include "batch/output_file.h"

namespace stillframe::batch {

/// Hears of each line once its result is on disk, from one thread at a time.
using LineCallback = std::function<void(const InputLine&, const service::Outcome&)>;

/// Answers `lines`, up to `at_once` of them together. A bad line fails alone; a result that cannot
/// be written ends the run.
void run(service::Service& service, const InputFile& input, std::span<const InputLine> lines,
         OutputFile& output, int at_once, const LineCallback& on_line);

}  // namespace stillframe::batch
