// The chosen files: dropping, picking, pasting, previews, a video's excerpt, and removal.

import { $, element } from "./dom.js";

const chosen = new Map(); // From list item to attachment, in the order shown.

/**
 * Each has its `file`, an `excerpt()` that gives the fields for its start and end, and a `seek(time)`
 * that shows that second in its preview.
 */
export const chosenAttachments = () => [...chosen.values()];

// The server goes by content, except that an `image_url` keeps only the first frame of a GIF.
export const mayBeVideo = (file) => !file.type.startsWith("image/") || file.type === "image/gif";

/** "90.5", "1:30.5" and "0:01:30.5" are the same time. */
const secondsOf = (text) => text.split(":").reduce((sum, field) => 60 * sum + Number(field), 0);

/** The inputs for a video's start and end, by their fields' names. */
function excerptInputs(file) {
  const inputFor = (field) =>
    element("input", {
      className: field,
      placeholder: field,
      ariaLabel: `The ${field} in ${file.name}`,
      title: "Seconds, MM:SS or HH:MM:SS",
      pattern: String.raw`\s*\d+(:[0-5]?\d){0,2}(\.\d+)?\s*`,
    });
  return mayBeVideo(file) ? { start: inputFor("start"), end: inputFor("end") } : {};
}

function previewOf(file, url) {
  const preview = file.type.startsWith("image/")
    ? element("img", { alt: "" })
    : element("video", { controls: true, muted: true, playsInline: true, ariaLabel: file.name });
  // The server reads more formats than a browser does.
  const showName = () =>
    preview.replaceWith(element("p", { className: "preview hint" }, `No preview of ${file.name}`));
  preview.addEventListener("error", showName);
  preview.addEventListener("loadedmetadata", () => preview.videoWidth || showName());
  return Object.assign(preview, { className: "preview", src: url });
}

function add(file) {
  const url = URL.createObjectURL(file);
  const name = element("span", { className: "name", title: file.name }, file.name);
  const remove = element(
    "button",
    { type: "button", className: "remove", ariaLabel: `Remove ${file.name}` },
    "✕",
  );
  const caption = element("div", { className: "caption" }, name, remove);
  const inputs = excerptInputs(file);
  const times = element("div", { className: "excerpt" }, ...Object.values(inputs));
  const preview = previewOf(file, url);
  const item = element("li", {}, preview, caption, times);
  const seek = (time) => {
    preview.currentTime = time;
    preview.scrollIntoView({ block: "nearest" });
  };
  const excerpt = () =>
    Object.fromEntries(
      Object.entries(inputs)
        .filter(([, input]) => input.value)
        .map(([field, input]) => [field, secondsOf(input.value)]),
    );
  remove.addEventListener("click", () => {
    chosen.delete(item);
    item.remove();
    URL.revokeObjectURL(url);
    $("pick").focus();
  });
  chosen.set(item, { file, excerpt, seek });
  $("files").append(item);
}

function addFrom(event, transfer) {
  if (!transfer.files.length) return;
  event.preventDefault();
  for (const file of transfer.files) add(file);
}

const showDragging = (isOn) => document.body.classList.toggle("dragging", isOn);

$("pick").addEventListener("click", () => $("picker").click());
$("picker").addEventListener("change", (event) => {
  addFrom(event, event.target);
  event.target.value = ""; // Or the same file could not be picked again.
});
document.addEventListener("paste", (event) => addFrom(event, event.clipboardData));

// The whole page takes a drop, since a near miss would make the browser open the file instead.
document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  showDragging(true);
});
document.addEventListener("dragleave", () => showDragging(false));
document.addEventListener("drop", (event) => {
  showDragging(false);
  addFrom(event, event.dataTransfer);
});
