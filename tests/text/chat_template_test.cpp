// What a template prints is compared with Jinja in test_chat_template.py. These tests cover what
// Jinja has no answer for: marks, refusals and limits.

#include "text/chat_template.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "support/errors.h"
#include "text/repeat.h"
#include "text/utf8.h"

namespace stillframe {
namespace {

MarkedText render(std::string_view source, std::string_view user_text = "") {
  const std::vector<ChatTemplate::Message> messages{{"user", MarkedText::plain(user_text)}};
  return ChatTemplate(source, "chat.jinja", {{"bos_token", "<s>"}}).render(messages);
}

/// The text with each run of plain bytes between « and ».
std::string show_marks(const MarkedText& text) {
  std::string shown;
  bool was_plain = false;
  for (std::size_t i = 0; i < text.str().size(); ++i) {
    const bool is_plain = !text.is_markup(i, 1);
    if (is_plain != was_plain) shown += is_plain ? "«" : "»";
    shown += text.str()[i];
    was_plain = is_plain;
  }
  return was_plain ? shown + "»" : shown;
}

using Cases = std::vector<std::pair<std::string, std::string>>;

void expect_refusals(const Cases& sources_and_causes) {
  for (const auto& refusal : sources_and_causes) {
    EXPECT_THAT([&] { render(refusal.first); },
                fails_with("chat.jinja: template line ", refusal.second));
  }
}

TEST(ChatTemplate, EveryCharacterKeepsItsMark) {
  const Cases cases{
      {"{{ bos_token + text + '!' }}", "<s>« a,b\n»!"},
      {"{{ messages[0].role | capitalize }}:", "«User»:"},
      {"{{ ('x' ~ text) | upper | trim }}", "X« A,B»"},
      {"{{ text.strip().split(',') | join('-') }}", "«a»-«b»"},
      {"{{ text | replace(',', '<s>') }}", "« a»<s>«b\n»"},
      {"{{ (text + 'xy')[::-2] }}", "y«\n, »"},
      {"{{ {'k': text} | tojson }}", R"({"k": "« a,b\n»"})"},
      {"{{ [text] }}", R"(['« a,b\n»'])"},
      {"{% for c in text[1:3] %}({{ c }}){% endfor %}", "(«a»)(«,»)"},
      {"{% macro m(x) %}<{{ x[1] }}>{% endmacro %}{{ m(text) | safe }}", "<«a»>"},
      {"{% set both %}<{{ text[1] }}>{% endset %}{{ both }}", "<«a»>"},
  };
  for (const auto& [source, shown] : cases) {
    EXPECT_EQ(show_marks(render("{% set text = messages[0].content %}" + source, " a,b\n")), shown);
  }
}

TEST(ChatTemplate, APartKeepsTheMarksItWasGiven) {
  const std::vector<ChatTemplate::Part> parts{
      {"text", MarkedText::markup("<image>")}, {"text", MarkedText::plain("<image>")}, {"image"}};
  const std::vector<ChatTemplate::Message> messages{{"user", parts}};
  const ChatTemplate chat(
      "{% for p in messages[0].content %}{{ p.text | default('<i>') }}{% endfor %}", "chat.jinja");
  EXPECT_EQ(show_marks(chat.render(messages)), "<image>«<image>»<i>");
}

TEST(ChatTemplate, JoinedPartsKeepTheirMarksAndTheirOrder) {
  const std::vector<ChatTemplate::Part> parts{{"text", MarkedText::plain("<image>")},
                                              {"image", MarkedText::markup("<image>")},
                                              {"text", MarkedText::plain("Why?")}};
  const std::vector<ChatTemplate::Message> messages{{"user", parts}};
  const ChatTemplate chat("<s>{{ messages[0].content }}</s>", "chat.jinja");
  EXPECT_EQ(show_marks(chat.render(messages)), "<s>«<image>\n»<image>«\nWhy?»</s>");
}

TEST(ChatTemplate, AByteOrderMarkAndCrlfChangeNothing) {
  EXPECT_EQ(render("\xEF\xBB\xBF  {% if true %}\r\na\r\nb{% endif %}\r\n").str(), "a\nb");
}

TEST(ChatTemplate, NamesWhatIsNotSupported) {
  expect_refusals({
      {"{% call m() %}{% endcall %}", R"(the tag "call" is not supported)"},
      {"{% macro m() %}{{ varargs }}{% endmacro %}{{ m() }}", "varargs are not supported"},
      {"{% include 'other' %}", R"(the tag "include" is not supported)"},
      {"{{ 'a' | wordwrap }}", R"(the filter "wordwrap" is not supported)"},
      {"{{ 'a'.zfill(2) }}", R"(the method "zfill" is not supported)"},
      {"{{ 1 is callable }}", R"(the test "callable" is not supported)"},
      {"{{ strftime_now is defined }}", "strftime_now"},
      {"{{ 1 | tojson(sort_keys=true) }}", R"(the argument "sort_keys")"},
      {"{{ 1.5 }}", "floating-point"},
      {"{{ 1 / 2 }}", "the operator '/'"},
      {"{{ 1 < 2 < 3 }}", "chained comparisons"},
      {"{{ 9223372036854775807 + 1 }}", "integer overflow"},
  });
}

TEST(ChatTemplate, AnUnknownFilterIsHarmlessUntilItIsReached) {
  EXPECT_EQ(render("{% if tools %}{{ tools | wordwrap }}{% endif %}ok").str(), "ok");
}

TEST(ChatTemplate, AnErrorGivesItsLineAndCause) {
  expect_refusals({
      {"\n\n{{ raise_exception('no\\nsystem role') }}", "3: no system role"},
      {"\n{{ absent.name }}", R"(2: cannot look inside the undefined "absent")"},
      {"{% if true %}\n.", R"(2: expected "endif" before the end)"},
      {"\n{{ 'open\n }}", "2: a string is not closed"},
      {"{% endfor %}", R"(1: the tag "endfor" is out of place)"},
      {"{% break %}", "1: break or continue is outside a loop"},
  });
  EXPECT_THAT([] { render("ab\xFF"); }, fails_with("chat.jinja", "not valid UTF-8 at byte 2"));
}

TEST(ChatTemplate, RefusesDeepNesting) {
  constexpr int kDeep = 10'000;
  const std::string cause = "nested more than 128 deep";
  expect_refusals({
      {repeat("{% if true %}", kDeep), cause},
      {"{{" + repeat("(", kDeep) + "}}", cause},
      {"{{" + repeat("not ", kDeep) + "1}}", cause},
      {"{{ " + repeat("-", kDeep) + "1}}", cause},
      {"{{1" + repeat("+1", kDeep) + "}}", cause},
      {"{{1" + repeat("|string", kDeep) + "}}", cause},
      {"{{" + repeat("1 if 0 else ", kDeep) + "1}}", cause},
      {repeat("{% set x = [x] %}", kDeep), cause},
      {"{% set n = namespace() %}{% set n.self = n %}", "a namespace inside another value"},
      {"{% macro m() %}{% endmacro %}{{ [m] }}", "a macro inside another value"},
      {"{% macro m(x=m()) %}{% endmacro %}{{ m() }}", "macros call each other too deeply"},
      {"{% macro m() %}" + repeat("{% for i in 'a' %}", 120) + "{{ m() }}" +
           repeat("{% endfor %}", 120) + "{% endmacro %}{{ m() }}",
       "macros call each other too deeply"},
  });
}

TEST(ChatTemplate, RefusesAValueThatKeepsGrowing) {
  const std::string long_text = "{% set x = 'a' %}" + repeat("{% set x = x + x %}", 16);
  const std::string cause = "larger than the limit of 32.0 MiB";
  expect_refusals({
      {long_text + repeat("{% set x = x + x %}", 64), cause},
      {repeat("{% set x = [x, x] %}", 64), cause},
      {long_text + "{{ x.replace('a', x) }}", cause},
      {long_text + "{{ x | join(x) }}", cause},
      {long_text + "{{ x * 99999999999 }}", cause},
      {"{{ range(1000000000) }}", "more than 100000 items"},
  });
}

// But for the loops and the macro, each makes few values: its work lies inside one operation.
TEST(ChatTemplate, RefusesEndlessWork) {
  const std::string setup = "{% set x = messages[0].content %}{% set r = range(99999) %}";
  const std::string text(1 << 20, 'a');
  for (const std::string& source : {
           repeat("{% for i in range(99) %}", 9) + repeat("{% endfor %}", 9),
           "{% for i in r %}" + repeat("{% generation %}{% endgeneration %}", 999) + "{% endfor %}",
           std::string(
               "{% macro m(n) %}{{ n and m(n - 1) ~ m(n - 1) or '' }}{% endmacro %}{{ m(50) }}"),
           std::string("{{ r | select('in', r) }}"),
           std::string("{{ x.strip(x.replace('a', 'b', 9999) + x) }}"),
           std::string("{% for i in r %}{{ x | length }}{% endfor %}"),
           std::string("{% for i in r %}{{ 'b' in x }}{% endfor %}"),
           std::string("{% for i in r %}{{ x.startswith(x) }}{% endfor %}"),
       }) {
    EXPECT_THAT([&] { render(setup + source, text); }, fails_with("too much work", "256.0 MiB"))
        << source.substr(0, 60);
  }
}

TEST(ChatTemplate, RefusesASourceFarLongerThanAnyTemplate) {
  EXPECT_THAT([] { render(std::string((256 << 10) + 1, 'a')); },
              fails_with("chat.jinja: ", "limit of 256.0 KiB"));
}

TEST(ChatTemplate, ALongConversationIsNotMistakenForEndlessWork) {
  const std::vector<ChatTemplate::Message> messages(
      8192, {"user", MarkedText::plain(std::string(1000, 'a'))});
  const ChatTemplate chat(
      "{% for m in messages %}{% if messages[loop.index0].role == messages[0].role %}"
      "{{ m.content | trim }}{% endif %}{% endfor %}",
      "chat.jinja");
  EXPECT_EQ(chat.render(messages).str().size(), 8'192'000U);
}

TEST(ChatTemplate, RefusesAConversationFarBeyondAnyContext) {
  EXPECT_THAT([] { render("", std::string(33 << 20, 'a')); },
              fails_with("the conversation is too long"));
}

RC_GTEST_PROP(ChatTemplate, ADamagedTemplateRendersOrGivesOneLineOfError, ()) {
  std::string source =
      "{%- for m in messages[::-1] if m.role != 'x' -%} {# note #}\n"
      "{{ {'k': [m['content'], -7 // 2]} | tojson(indent=1) ~ \"\\u00e9\" if loop.first else m }}"
      "{% set n = namespace(a=1) %}{% set n.a = n.a is not odd %}{% else %}-{% endfor %}";
  const auto offset = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, source.size()));
  const auto damage = *rc::gen::resize(
      3, rc::gen::container<std::string>(rc::gen::elementOf(std::string("{}%#[]()'\\|.-:, \n0m"))));
  source.replace(offset, *rc::gen::inRange<std::size_t>(0, 9), damage);
  try {
    RC_ASSERT(find_invalid_utf8(render(source, "é").str()) == std::string::npos);
  } catch (const Error& error) {
    const std::string message = error.what();
    RC_ASSERT(message.starts_with("chat.jinja: template line "));
    RC_ASSERT(message.find('\n') == std::string::npos);
  }
}

}  // namespace
}  // namespace stillframe
