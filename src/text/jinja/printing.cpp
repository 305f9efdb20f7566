#include "text/jinja/printing.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdint>

#include "base/error.h"
#include "text/jinja/limits.h"
#include "text/jinja/python_strings.h"
#include "text/jinja/work.h"
#include "text/utf8.h"

namespace stillframe::jinja {
namespace {

enum class Notation { kPython, kJson };

constexpr Integer kMaxIndent = 64;

/// Python prints every character as it is except separators (Z) and others (C).
bool is_printable(std::uint32_t code_point) {
  const char group = *utf8proc_category_string(static_cast<utf8proc_int32_t>(code_point));
  return code_point == ' ' || (group != 'Z' && group != 'C');
}

std::optional<std::string> escape(std::uint32_t code_point, char quote, Notation notation) {
  if (code_point == '\n') return "\\n";
  if (code_point == '\r') return "\\r";
  if (code_point == '\t') return "\\t";
  if (code_point == '\\') return "\\\\";
  if (code_point == static_cast<std::uint8_t>(quote)) return std::string{'\\', quote};
  if (notation == Notation::kJson) {
    if (code_point == '\b') return "\\b";
    if (code_point == '\f') return "\\f";
    if (code_point < ' ') return fmt::format("\\u{:04x}", code_point);
  } else if (!is_printable(code_point)) {
    if (code_point <= 0xFF) return fmt::format("\\x{:02x}", code_point);
    if (code_point <= 0xFFFF) return fmt::format("\\u{:04x}", code_point);
    return fmt::format("\\U{:08x}", code_point);
  }
  return std::nullopt;
}

/// Writes a value as a literal of Python or JSON.
class LiteralWriter {
 public:
  explicit LiteralWriter(Notation notation, std::optional<Integer> indent = {})
      : notation_(notation), indent_(indent) {}

  MarkedText literal(const Value& value) && {
    write(value, 0);
    return std::move(out_);
  }

 private:
  void write(const Value& value, int level) {
    const bool is_json = notation_ == Notation::kJson;
    if (value.is<None>()) {
      put(is_json ? "null" : "None");
    } else if (value.is<bool>()) {
      put(value.is_true() ? (is_json ? "true" : "True") : (is_json ? "false" : "False"));
    } else if (value.is<Integer>()) {
      put(std::to_string(value.integer()));
    } else if (const auto* number = value.get_if<Float>()) {
      put(number->text);
    } else if (value.is<MarkedText>()) {
      const bool names_its_type = !is_json && value.subtype() == Subtype::kSafe;
      if (names_its_type) put("Markup(");
      write_string(value.text());
      if (names_its_type) put(")");
    } else if (value.is<List>() && value.subtype() != Subtype::kIterator) {
      write_list(*value.get_if<List>(), !is_json && value.subtype() == Subtype::kTuple, level);
    } else if (value.is<Dict>()) {
      write_items(value.dict(), "{}", level, [&](const auto& entry) {
        write_string(entry.first);
        put(": ");
        write(entry.second, level + 1);
      });
    } else {
      fail("cannot print {}", value.describe());
    }
  }

  void write_list(const List& list, bool as_tuple, int level) {
    const std::string_view brackets = !as_tuple ? "[]" : list.size() == 1 ? "(,)" : "()";
    write_items(list, brackets, level, [&](const Value& item) { write(item, level + 1); });
  }

  void write_items(const auto& items, std::string_view brackets, int level, auto write_item) {
    put(brackets.substr(0, 1));
    for (const auto& item : items) {
      if (&item != &items.front()) put(indent_ ? "," : ", ");
      start_line(level + 1);
      write_item(item);
    }
    if (!items.empty()) start_line(level);
    put(brackets.substr(1));
  }

  void write_string(const MarkedText& text) {
    const auto has = [&](char wanted) { return text.str().find(wanted) != std::string::npos; };
    const char quote = notation_ == Notation::kJson || (has('\'') && !has('"')) ? '"' : '\'';
    put({&quote, 1});
    for (const std::string_view view : characters(text.str())) {
      const MarkedText character = marked_part(text, view);
      const auto escaped = escape(first_character(view).code_point, quote, notation_);
      out_ += escaped ? marked_like(character, *escaped) : character;
    }
    put({&quote, 1});
  }

  void start_line(int level) {
    if (indent_) put("\n" + std::string(std::max<Integer>(*indent_, 0) * level, ' '));
  }

  void put(std::string_view markup) {
    count_work(kStepWork + markup.size());
    out_ += MarkedText::markup(markup);
    check_weight(std::ssize(out_.str()));
  }

  Notation notation_;
  std::optional<Integer> indent_;
  MarkedText out_;
};

}  // namespace

MarkedText to_text(const Value& value) {
  if (value.is<Undefined>()) return {};
  if (!value.is<MarkedText>()) return LiteralWriter(Notation::kPython).literal(value);
  count_work(kStepWork + value.text().str().size());
  return value.text();
}

MarkedText to_json(const Value& value, std::optional<Integer> indent) {
  if (indent > kMaxIndent) fail("an indent above {} is not supported", kMaxIndent);
  return LiteralWriter(Notation::kJson, indent).literal(value);
}

}  // namespace stillframe::jinja
