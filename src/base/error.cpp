#include "base/error.h"

#include <stdexcept>

namespace stillframe {

void report_bug(std::string_view expectation, std::source_location where) {
  throw std::logic_error(fmt::format("internal error at {}:{}: expected {}", where.file_name(),
                                     where.line(), expectation));
}

}  // namespace stillframe
