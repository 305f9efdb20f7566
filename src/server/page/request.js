// The body of a request, from the conversation and the form.

import { $ } from "./dom.js";
import { mayBeVideo } from "./files.js";

const MAX_TOKENS = 400;
const DESCRIBE = "Describe what happens in one sentence.";

function dataUrlOf(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    // The result is also empty when it would be longer than a string can be.
    reader.addEventListener("loadend", () => {
      if (reader.result) resolve(reader.result);
      else reject(new Error(`the browser cannot read ${file.name}: too large, moved, or a folder`));
    });
    reader.readAsDataURL(file);
  });
}

async function partOf({ file, excerpt }) {
  const type = mayBeVideo(file) ? "video_url" : "image_url";
  return { type, [type]: { url: await dataUrlOf(file) }, ...excerpt() };
}

/** An untouched option is left out, so that the server's own setting holds. */
function options(hasVideo) {
  const fields = {};
  const frames = $("frames").valueAsNumber;
  const rate = $("pruning").valueAsNumber;
  if ($("frames").value) fields.media_io_kwargs = { video: { num_frames: frames } };
  if ($("pruning").value) fields.video_pruning_rate = fields.image_pruning_rate = rate;
  if ($("reuse").checked) fields.video_reuse = true;
  const skips = $("reuse").checked || rate > 0;
  if (hasVideo && skips && $("show-overlay").checked) fields.return_overlay = true;
  return fields;
}

/**
 * The last of the turns is the one to answer. Only the attachments that are still `chosen` are sent,
 * each with its present start and end. The server has cached what it has seen before.
 */
export async function requestFor(turns, chosen) {
  const attachmentsOf = (turn) => turn.attachments.filter((each) => chosen.includes(each));
  const files = turns.flatMap(attachmentsOf).map(({ file }) => file);
  const fields = { temperature: 0, max_tokens: MAX_TOKENS, ...options(files.some(mayBeVideo)) };
  const messages = [];
  for (const turn of turns) {
    const parts = await Promise.all(attachmentsOf(turn).map(partOf));
    messages.push({ role: "user", content: [...parts, { type: "text", text: turn.question }] });
    if (turn !== turns.at(-1)) messages.push({ role: "assistant", content: turn.answer });
  }
  return { body: { messages, ...fields }, files };
}

/** The body for a watch of one video. Each line of `text` is a question. */
export async function watchRequestFor({ file, excerpt }, text) {
  const when = [...new Set(text.split("\n").map((line) => line.trim()))].filter(Boolean);
  if (!when.length) throw new Error("give a question to watch for");
  return {
    video_url: { url: await dataUrlOf(file) },
    when,
    ...($("describe").checked && { describe: DESCRIBE, max_tokens: MAX_TOKENS }),
    ...excerpt(),
    thumbnails: true,
    progress: true,
  };
}
