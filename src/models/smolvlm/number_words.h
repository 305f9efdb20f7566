#pragma once

#include <string>

namespace stillframe::smolvlm {

/// Spells 128 as "one hundred and twenty-eight", like Python's num2words. SmolVLM2's video prompt
/// gives the number of frames this way.
std::string number_words(int number);

}  // namespace stillframe::smolvlm
