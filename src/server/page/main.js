// The conversation: from the form to the last chunk of each answer.

import { chat, ServerError } from "./api.js";
import { checkServer } from "./connection.js";
import { $ } from "./dom.js";
import { chosenAttachments } from "./files.js";
import { requestFor } from "./request.js";
import { Turn } from "./turn.js";

const history = []; // The turns that were answered.
let running = null; // The AbortController of the request under way.

function setRunning(controller) {
  running = controller;
  const [off, on] = running ? [$("ask"), $("stop")] : [$("stop"), $("ask")];
  const hadFocus = document.activeElement === off;
  on.disabled = false;
  off.disabled = true;
  if (hadFocus) on.focus({ preventScroll: true });
  $("clear").disabled = Boolean(running);
}

async function ask() {
  setRunning(new AbortController());
  const { signal } = running;
  const brought = history.flatMap((turn) => turn.attachments);
  const chosen = chosenAttachments();
  const turn = new Turn(
    $("question").value,
    chosen.filter((attachment) => !brought.includes(attachment)),
  );
  $("question").value = "";
  showWhetherEmpty();
  try {
    const { body, files } = await requestFor([...history, turn], chosen);
    for await (const chunk of chat(body, signal)) turn.showChunk(chunk, files);
  } catch (error) {
    if (signal.aborted) turn.note("Stopped.");
    else turn.showError(error);
    if (!signal.aborted && error instanceof ServerError) checkServer();
  } finally {
    // A question that got no answer is no part of the conversation, and can be sent again.
    if (turn.answer) history.push(turn);
    else $("question").value ||= turn.question;
    turn.end();
    setRunning(null);
  }
}

function showWhetherEmpty() {
  const isEmpty = !$("turns").childElementCount;
  $("blank").hidden = !isEmpty;
  $("clear").hidden = isEmpty;
}

$("clear").addEventListener("click", () => {
  history.length = 0;
  $("turns").replaceChildren();
  showWhetherEmpty();
  $("question").focus();
});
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
