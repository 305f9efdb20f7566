// Asking: from the form to the last chunk.

import { chat, ServerError } from "./api.js";
import { checkServer } from "./connection.js";
import { $ } from "./dom.js";
import { chosenFiles } from "./files.js";
import { clearReport, showReport } from "./report.js";
import { requestFor } from "./request.js";

let running = null; // The AbortController of the request under way.

function setRunning(controller) {
  running = controller;
  const [off, on] = running ? [$("ask"), $("stop")] : [$("stop"), $("ask")];
  const hadFocus = document.activeElement === off;
  on.disabled = false;
  off.disabled = true;
  if (hadFocus) on.focus({ preventScroll: true });
  $("answer").ariaBusy = String(Boolean(running));
}

/** Returns the function that ends it. */
function startTimer() {
  const start = performance.now();
  const show = () => {
    const seconds = (performance.now() - start) / 1000;
    $("waiting").textContent = `Waiting for the first token: ${seconds.toFixed(1)} s`;
  };
  show();
  const interval = setInterval(show, 100);
  $("waiting").hidden = false;
  return () => {
    clearInterval(interval);
    $("waiting").hidden = true;
  };
}

function showChunk(chunk, files) {
  const [choice] = chunk.choices;
  const text = choice?.delta.content ?? "";
  // Some models open with a space, which would indent the first line.
  const shown = $("answer").hasChildNodes() ? text : text.trimStart();
  if (shown) $("answer").append(shown);
  if (choice?.finish_reason === "length") {
    $("note").textContent = "The answer was cut off at the length limit.";
  }
  if (chunk.stillframe) showReport(chunk, files);
}

function showError(error) {
  $("error").textContent = `Error: ${error.message}`;
  if (error instanceof ServerError) checkServer();
}

async function ask() {
  setRunning(new AbortController());
  const { signal } = running;
  for (const id of ["answer", "note", "error"]) $(id).replaceChildren();
  clearReport();
  $("blank").hidden = true;
  const endTimer = startTimer();
  $("result").scrollIntoView({ block: "nearest" }); // On a phone it lies below the form.
  try {
    const files = chosenFiles();
    for await (const chunk of chat(await requestFor(files), signal)) {
      endTimer();
      showChunk(chunk, files);
    }
  } catch (error) {
    if (signal.aborted) $("note").textContent = "Stopped.";
    else showError(error);
  } finally {
    endTimer();
    setRunning(null);
  }
}

$("form").addEventListener("submit", (event) => {
  event.preventDefault();
  if (!running) ask();
});
$("stop").addEventListener("click", () => running.abort());
$("question").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("form").requestSubmit();
});

checkServer();
