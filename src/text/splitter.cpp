#include "text/splitter.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <new>
#include <string>

#include "base/error.h"
#include "text/utf8.h"

namespace stillframe {
namespace {

std::string describe_error(int code) {
  std::array<char, 256> message{};
  pcre2_get_error_message(code, reinterpret_cast<PCRE2_UCHAR*>(message.data()), message.size());
  return message.data();
}

std::string translate_escape(char letter) {
  // PCRE2's own \s also takes U+180E, which Unicode no longer counts as a space.
  if (letter == 's') return "\\p{White_Space}";
  if (letter == 'S') return "\\P{White_Space}";
  // Other escapes are refused: some, such as \w and \h, differ between Oniguruma and PCRE2.
  constexpr std::string_view kSharedLetters = "dDfnpPrt";
  if (std::isalpha(static_cast<unsigned char>(letter)) &&
      kSharedLetters.find(letter) == std::string_view::npos) {
    fail("\\{} in a pattern is not supported", letter);
  }
  return {'\\', letter};
}

std::string to_pcre2_dialect(std::string_view pattern) {
  std::string translated;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '\\' && i + 1 < pattern.size()) {
      translated += translate_escape(pattern[++i]);
    } else {
      translated += pattern[i];
    }
  }
  return translated;
}

/// Guards against catastrophic backtracking, such as `\s+$` on a long run of spaces. PCRE2's own
/// match limit restarts with each match, and does not count the bytes that a repeat scans. So we
/// count the work ourselves, over the whole text.
struct MatchBudget {
  /// The published patterns read each byte a few times, and need at most a fifth of this.
  static constexpr std::int64_t kStepsPerByte = 256;
  /// Enough for any pattern on a short text.
  static constexpr std::int64_t kFreeSteps = 1 << 20;

  std::int64_t steps_left = kFreeSteps;
  std::size_t position = 0;
};

/// The callout that PCRE2 runs before each item of the pattern. Trying an item costs one step, and
/// so does each byte that the position moves.
int spend_steps(pcre2_callout_block* callout, void* data) {
  auto& budget = *static_cast<MatchBudget*>(data);
  const std::size_t position = callout->current_position;
  const std::size_t moved =
      std::max(position, budget.position) - std::min(position, budget.position);
  budget.position = position;
  budget.steps_left -= 1 + static_cast<std::int64_t>(moved);
  return budget.steps_left < 0 ? PCRE2_ERROR_CALLOUT : 0;
}

}  // namespace

Splitter::Splitter(std::string_view pattern) {
  const std::string translated = to_pcre2_dialect(pattern);
  int error = 0;
  PCRE2_SIZE error_offset = 0;
  pcre2_code* code = pcre2_compile(
      reinterpret_cast<PCRE2_SPTR>(translated.data()), translated.size(),
      PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_AUTO_CALLOUT, &error, &error_offset, nullptr);
  if (code == nullptr) fail("the pattern {:?} is invalid: {}", pattern, describe_error(error));
  code_.reset(code, pcre2_code_free);
  // Where executable memory is forbidden this fails, and matching uses the interpreter.
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
}

std::vector<std::string_view> Splitter::split(std::span<const std::string_view> texts) const {
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const std::unique_ptr<pcre2_match_context, decltype(&pcre2_match_context_free)> context(
      pcre2_match_context_create(nullptr), pcre2_match_context_free);
  if (!match || !context) throw std::bad_alloc{};
  MatchBudget budget;
  pcre2_set_callout(context.get(), spend_steps, &budget);
  pcre2_set_match_limit(context.get(), UINT32_MAX);
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match.get());

  std::vector<std::string_view> pieces;
  for (const std::string_view text : texts) {
    budget.steps_left += MatchBudget::kStepsPerByte * std::ssize(text);
    budget.position = 0;
    std::size_t piece_start = 0;
    const auto cut_at = [&](std::size_t offset) {
      if (offset > piece_start) pieces.push_back(text.substr(piece_start, offset - piece_start));
      piece_start = offset;
    };
    for (std::size_t from = 0; from < text.size();) {
      // Without NO_UTF_CHECK, each match would validate the rest of the text, which is quadratic.
      const int result =
          pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), from,
                      PCRE2_NO_UTF_CHECK, match.get(), context.get());
      if (result == PCRE2_ERROR_NOMATCH) break;
      if (result == PCRE2_ERROR_CALLOUT) {
        fail(
            "the text cannot be split into words: the tokenizer's pattern backtracks too much on "
            "it");
      }
      if (result < 0) fail("the text cannot be split into words: {}", describe_error(result));
      cut_at(bounds[0]);
      cut_at(bounds[1]);
      // After an empty match, advance by one character so that it is not found again.
      from = bounds[1] > from ? bounds[1] : from + first_character(text.substr(from)).length;
    }
    cut_at(text.size());
  }
  return pieces;
}

}  // namespace stillframe
