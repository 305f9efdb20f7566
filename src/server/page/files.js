// The chosen files: dropping, picking, pasting, previews and removal.

import { $, element } from "./dom.js";

const chosen = new Map(); // From list item to file, in the order shown.

export const chosenFiles = () => [...chosen.values()];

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
  const item = element("li", {}, previewOf(file, url), caption);
  remove.addEventListener("click", () => {
    chosen.delete(item);
    item.remove();
    URL.revokeObjectURL(url);
    $("pick").focus();
  });
  chosen.set(item, file);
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
