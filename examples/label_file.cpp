// Labels a video or an image in JSON, and then has the model call a tool about it:
// label_file FILE [MODEL]

#include <stillframe/engine.h>

#include <iostream>
#include <span>

namespace {

constexpr const char* kLabel = R"({
  "type": "object",
  "properties": {
    "subject": {"enum": ["person", "animal", "vehicle"]},
    "indoors": {"type": "boolean"}
  },
  "required": ["subject", "indoors"]
})";

}  // namespace

int main(int argc, char** argv) try {
  const std::span arguments(argv, argc);
  if (arguments.size() < 2) throw stillframe::Error("usage: label_file FILE [MODEL]");
  stillframe::ModelOptions model;
  if (arguments.size() > 2) model.model = arguments[2];
  stillframe::Engine engine{stillframe::Processor(model)};
  const stillframe::Message question{
      .content = {stillframe::MediaFile{arguments[1]}, "Label this."}};

  stillframe::Stream labelling =
      engine.submit({.messages = {question}, .sampling = {.structured_outputs = {.json = kLabel}}});
  std::cout << labelling.result().front().text << "\n";

  stillframe::Stream calling = engine.submit({
      .messages = {question},
      .tools = {{.name = "save_label", .parameters = kLabel}},
      .tool_choice = {.name = "save_label"},
  });
  const stillframe::Completion answer = calling.result().front();
  for (const stillframe::ToolCall& call : answer.tool_calls) {
    std::cout << call.name << "(" << call.arguments << ")\n";
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
