#include "models/smolvlm/number_words.h"

#include <utility>

namespace stillframe::smolvlm {

std::string number_words(int number) {
  constexpr const char* kSmall[] = {"zero",    "one",     "two",       "three",    "four",
                                    "five",    "six",     "seven",     "eight",    "nine",
                                    "ten",     "eleven",  "twelve",    "thirteen", "fourteen",
                                    "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"};
  constexpr const char* kTens[] = {"twenty", "thirty",  "forty",  "fifty",
                                   "sixty",  "seventy", "eighty", "ninety"};
  constexpr std::pair<int, const char*> kScales[] = {
      {1'000'000, " million"}, {1000, " thousand"}, {100, " hundred"}};

  for (const auto& [scale, name] : kScales) {
    if (number < scale) continue;
    const std::string head = number_words(number / scale) + name;
    const int rest = number % scale;
    return rest == 0 ? head : head + (rest < 100 ? " and " : ", ") + number_words(rest);
  }
  if (number < 20) return kSmall[number];
  const std::string tens = kTens[number / 10 - 2];
  return number % 10 == 0 ? tens : tens + "-" + kSmall[number % 10];
}

}  // namespace stillframe::smolvlm
