#include "text/nfc.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "base/error.h"
#include "text/utf8.h"

namespace stillframe {
namespace {

using CodePoints = std::vector<utf8proc_int32_t>;

constexpr auto kNfc = static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE);

CodePoints decompose(std::string_view text) {
  CodePoints decomposed;
  std::array<utf8proc_int32_t, 4> parts{};
  while (!text.empty()) {
    const Utf8Character character = first_character(text);
    const auto count = utf8proc_decompose_char(static_cast<utf8proc_int32_t>(character.code_point),
                                               parts.data(), parts.size(), kNfc, nullptr);
    expect(count > 0 && count <= std::ssize(parts), "one to four parts in a character");
    decomposed.insert(decomposed.end(), parts.begin(), parts.begin() + count);
    text.remove_prefix(character.length);
  }
  return decomposed;
}

int combining_class(utf8proc_int32_t code_point) {
  return utf8proc_get_property(code_point)->combining_class;
}

/// Unicode's canonical ordering: a stable sort of each run of marks by combining class.
void sort_combining_marks(CodePoints& text) {
  for (auto next = text.begin(); next != text.end();) {
    next = std::ranges::find_if(next, text.end(), combining_class);
    // A multimap is used because libstdc++ 12's std::stable_sort makes clang 19 warn.
    std::multimap<int, utf8proc_int32_t> run;
    for (auto mark = next; mark != text.end() && combining_class(*mark) != 0; ++mark) {
      run.emplace(combining_class(*mark), *mark);
    }
    for (const auto& [rank, mark] : run) *next++ = mark;
  }
}

}  // namespace

// utf8proc_map would decompose, sort and compose in one call, but its sort is quadratic in the
// length of a run of combining marks.
std::string to_nfc(std::string_view text) {
  CodePoints code_points = decompose(text);
  sort_combining_marks(code_points);
  const auto count = utf8proc_normalize_utf32(code_points.data(), std::ssize(code_points), kNfc);
  expect(count >= 0, "valid code points to compose");
  code_points.resize(count);

  std::string composed;
  for (const utf8proc_int32_t code_point : code_points) composed += to_utf8(code_point);
  return composed;
}

}  // namespace stillframe
