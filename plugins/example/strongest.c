// A pruner as a plugin: it keeps the tokens whose embeddings are longest.
//
//   stillframe ask clip.mp4 "What happens?" --pruner-plugin strongest.so
//       --video-pruning-method strongest --video-pruning-rate 0.5

#include <stdlib.h>
#include <stillframe/plugin.h>

typedef struct Token {
  double squared_length;
  int32_t index;
} Token;

static int by_index(const void* a, const void* b) {
  return ((const Token*)a)->index - ((const Token*)b)->index;
}

static int longest_first(const void* a, const void* b) {
  const double more = ((const Token*)a)->squared_length - ((const Token*)b)->squared_length;
  return more > 0 ? -1 : more < 0 ? 1 : by_index(a, b);
}

static int32_t count(const StillframePruneTask* task) {
  return task->tokens - (int32_t)(task->tokens * task->rate);
}

static StillframeError select_tokens(const StillframePruneTask* task,
                                     StillframeSelection* selection) {
  Token* const tokens = calloc(task->tokens, sizeof(Token));
  if (!tokens) return "out of memory";
  const float* value = selection->embeddings;
  for (int32_t index = 0; index < task->tokens; ++index) {
    tokens[index].index = index;
    for (int i = 0; i < selection->width; ++i, ++value) {
      tokens[index].squared_length += *value * *value;
    }
  }
  selection->kept_count = count(task);
  qsort(tokens, task->tokens, sizeof(Token), longest_first);
  qsort(tokens, selection->kept_count, sizeof(Token), by_index);
  for (int i = 0; i < selection->kept_count; ++i) selection->kept[i] = tokens[i].index;
  free(tokens);
  return NULL;
}

const StillframePlugin* stillframe_plugin(void) {
  static const StillframePruner pruner = {
      .size = sizeof pruner,
      .traits = STILLFRAME_PRUNES_IMAGES | STILLFRAME_PRUNES_VIDEOS | STILLFRAME_NEEDS_RATE,
      .select = select_tokens,
      .count = count,
  };
  static const StillframePlugin plugin = {
      .size = sizeof plugin,
      .major = STILLFRAME_PLUGIN_MAJOR,
      .minor = STILLFRAME_PLUGIN_MINOR,
      .pruner = &pruner,
  };
  return &plugin;
}
