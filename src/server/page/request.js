// The body of a request, from the form.

import { $ } from "./dom.js";

const MAX_TOKENS = 400;

// The server goes by content, except that an `image_url` keeps only the first frame of a GIF.
const mayBeVideo = (file) => !file.type.startsWith("image/") || file.type === "image/gif";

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

async function partOf(file) {
  const type = mayBeVideo(file) ? "video_url" : "image_url";
  return { type, [type]: { url: await dataUrlOf(file) } };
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

export async function requestFor(files) {
  const question = { type: "text", text: $("question").value };
  const fields = { temperature: 0, max_tokens: MAX_TOKENS, ...options(files.some(mayBeVideo)) };
  const parts = await Promise.all(files.map(partOf));
  return { messages: [{ role: "user", content: [...parts, question] }], ...fields };
}
