#pragma once

#include <string>

namespace stillframe::smolvlm {

/// 128 as "one hundred and twenty-eight": how the model's training prompts counted their frames.
std::string number_words(int number);

}  // namespace stillframe::smolvlm
