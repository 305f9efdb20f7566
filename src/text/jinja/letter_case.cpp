#include "text/jinja/letter_case.h"

#include <utf8proc.h>

#include <algorithm>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "text/jinja/python_strings.h"
#include "text/utf8.h"

// utf8proc has only one-to-one case mappings, so the one-to-many ones are derived from its case
// folding.
namespace stillframe::jinja {
namespace {

using Letter = utf8proc_int32_t;
using Letters = std::vector<Letter>;

enum class Case { kLower, kUpper, kTitle };

constexpr Letter kSharpS = 0xDF;
constexpr Letter kDottedCapitalI = 0x130;
constexpr Letter kIotaSubscript = 0x345;
constexpr Letter kCapitalSigma = 0x3A3;
constexpr Letter kIota = 0x3B9;
constexpr Letter kFinalSigma = 0x3C2;

Letters case_folded(Letter letter) {
  Letters folded(3);
  const auto count = utf8proc_decompose_char(letter, folded.data(), std::ssize(folded),
                                             UTF8PROC_CASEFOLD, nullptr);
  expect(count > 0 && count <= std::ssize(folded), "one to three letters in a folded one");
  folded.resize(count);
  return folded;
}

bool is_cased(Letter letter) {
  const std::string_view category = utf8proc_category_string(letter);
  return category == "Lu" || category == "Ll" || category == "Lt";
}

/// Approximates Unicode's Case_Ignorable: accents, and punctuation that may occur inside a word.
bool is_case_ignorable(Letter letter) {
  const std::string_view category = utf8proc_category_string(letter);
  constexpr std::u32string_view kPunctuation = U"'.:\u00B7\u0387\u2018\u2019";
  return category == "Mn" || category == "Me" || category == "Cf" || category == "Lm" ||
         category == "Sk" ||
         kPunctuation.find(static_cast<char32_t>(letter)) != std::u32string_view::npos;
}

bool ends_a_word(std::span<const Letter> text, std::size_t index) {
  const auto starts_with_cased = [](const auto& letters) {
    const auto first = std::ranges::find_if_not(letters, is_case_ignorable);
    return first != letters.end() && is_cased(*first);
  };
  return starts_with_cased(std::views::reverse(text.first(index))) &&
         !starts_with_cased(text.subspan(index + 1));
}

Letters in_lower_case(std::span<const Letter> text, std::size_t index) {
  const Letter letter = text[index];
  if (letter == kDottedCapitalI) return case_folded(letter);
  if (letter == kCapitalSigma && ends_a_word(text, index)) return {kFinalSigma};
  return {utf8proc_tolower(letter)};
}

Letters in_upper_case(Letter letter) {
  if (utf8proc_category(letter) == UTF8PROC_CATEGORY_LU) return {letter};
  Letters letters = case_folded(letter);
  if (letters.size() == 1) return {utf8proc_toupper(letter)};
  for (Letter& part : letters) part = utf8proc_toupper(part);
  return letters;
}

Letters in_title_case(Letter letter) {
  Letters letters = case_folded(letter);
  // utf8proc maps ß to the capital ẞ, whereas Python gives "Ss".
  const Letter single = letter == kSharpS ? letter : utf8proc_totitle(letter);
  const bool is_small = utf8proc_category(single) == UTF8PROC_CATEGORY_LL;
  if (letters.size() == 1 || !is_small) return {single};
  if (letters.back() == kIota) letters.back() = kIotaSubscript;
  const auto first = std::ranges::find_if(letters, is_cased);
  if (first != letters.end()) *first = utf8proc_totitle(*first);
  return letters;
}

MarkedText change_case(const MarkedText& text, Case of_first, Case of_others) {
  const std::vector<std::string_view> views = characters(text.str());
  Letters letters;
  for (const std::string_view view : views) {
    letters.push_back(static_cast<Letter>(first_character(view).code_point));
  }
  MarkedText changed;
  for (std::size_t i = 0; i < letters.size(); ++i) {
    const Case wanted = i == 0 ? of_first : of_others;
    const Letters mapped = wanted == Case::kLower   ? in_lower_case(letters, i)
                           : wanted == Case::kUpper ? in_upper_case(letters[i])
                                                    : in_title_case(letters[i]);
    const MarkedText original = marked_part(text, views[i]);
    for (const Letter letter : mapped) changed += marked_like(original, to_utf8(letter));
  }
  return changed;
}

}  // namespace

MarkedText lower(const MarkedText& text) { return change_case(text, Case::kLower, Case::kLower); }
MarkedText upper(const MarkedText& text) { return change_case(text, Case::kUpper, Case::kUpper); }

MarkedText capitalize(const MarkedText& text) {
  return change_case(text, Case::kTitle, Case::kLower);
}

}  // namespace stillframe::jinja
