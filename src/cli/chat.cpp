#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "base/cancellation.h"
#include "cli/answer_printer.h"
#include "cli/commands.h"
#include "cli/inputs.h"

namespace stillframe::cli {
namespace {

/// While this exists, Ctrl-C stops the answer and not the program.
class Interruption {
 public:
  Interruption() : previous_(std::signal(SIGINT, [](int) { was_pressed = 1; })) { was_pressed = 0; }
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption() { std::signal(SIGINT, previous_); }

  static void check() {
    if (was_pressed != 0) throw Cancelled();
  }

 private:
  static inline volatile std::sig_atomic_t was_pressed = 0;
  void (*previous_)(int);
};

Completion print_answer(Engine& engine, const Request& request, Console& console) {
  const Interruption interruption;
  const ProgressCallback show = console.progress_listener();
  const auto on_progress = [&](const Progress& progress) {
    Interruption::check();
    if (show) show(progress);
  };
  Stream stream = engine.submit(request);
  AnswerPrinter printer(console);
  while (const std::optional<Delta> delta = stream.next(on_progress)) {
    printer.print(*delta);
    Interruption::check();
  }
  console.print("\n");
  return stream.result().front();
}

/// Nothing at the end of the input.
std::optional<std::string> read_question(bool is_interactive) {
  for (std::string line; true;) {
    if (is_interactive) std::cerr << ">>> " << std::flush;
    if (!std::getline(std::cin, line)) return std::nullopt;
    line.erase(line.find_last_not_of(" \t\r") + 1);
    if (!line.empty()) return line;
  }
}

}  // namespace

void chat(Settings settings, const std::vector<std::string>& files, Console& console) {
  settings.model.on_progress = console.progress_listener();
  settings.engine.max_num_seqs = 1;
  const Processor processor(settings.model);
  std::vector<MessagePart> media;
  media.reserve(files.size());
  for (const std::string& file : files)
    media.emplace_back(open_named(file, settings.media, console));
  // A bad file or schema is refused before the weights are loaded.
  console.warn(processor.prepare_request(request_of(settings, media, "?")).warnings());
  console.warn(settings.warnings);
  Engine engine(processor, settings.engine);
  console.warn(engine.warnings());

  const bool is_interactive = isatty(STDIN_FILENO) != 0;
  if (is_interactive)
    console.note("Ask a question. /clear forgets the talk so far, and Ctrl-D ends it.");
  std::vector<Message> history;
  while (const std::optional<std::string> question = read_question(is_interactive)) {
    if (question == "/clear") {
      history.clear();
      continue;
    }
    Request request = request_of(settings, media, *question);
    if (!history.empty()) {
      request.messages = history;
      request.messages.push_back({"user", {*question}});
    }
    try {
      const Completion answer = print_answer(engine, request, console);
      console.warn(answer.warnings);
      if (answer.finish_reason == FinishReason::kLength) {
        console.note("warning: " + why_cut_short(answer, settings.sampling));
      }
      history = std::move(request.messages);
      const std::size_t start = std::min(answer.text.find_first_not_of(' '), answer.text.size());
      history.push_back({"assistant", {answer.text.substr(start)}});
    } catch (const Cancelled&) {
      if (!is_interactive) throw;
      console.print("\n");
    } catch (const Error& error) {
      if (!is_interactive) throw;  // In a script, the later answers would be out of step.
      console.note("stillframe: " + error.diagnostic().text(options::spell_as_flag));
      if (error.kind() == ErrorKind::kContextLength) console.note("/clear makes room.");
    }
  }
  if (is_interactive) console.note("");
}

}  // namespace stillframe::cli
