// The conversation: from the form to the last chunk of each answer.

import { chat, ServerError, watch } from "./api.js";
import { checkServer } from "./connection.js";
import { $ } from "./dom.js";
import { chosenAttachments, mayBeVideo } from "./files.js";
import { requestFor, watchRequestFor } from "./request.js";
import { Timeline } from "./timeline.js";
import { Turn } from "./turn.js";

const history = []; // The turns that were answered.
let running = null; // The AbortController of the request under way.

function setRunning(controller) {
  running = controller;
  const starts = [$("ask"), $("watch")];
  const [off, on] = running ? [starts, [$("stop")]] : [[$("stop")], starts];
  const hadFocus = off.includes(document.activeElement);
  for (const button of on) button.disabled = false;
  for (const button of off) button.disabled = true;
  if (hadFocus) on[0].focus({ preventScroll: true });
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
    showFailure(turn, error, signal);
  } finally {
    // A question that got no answer is no part of the conversation, and can be sent again.
    if (turn.answer) history.push(turn);
    else $("question").value ||= turn.question;
    turn.end();
    setRunning(null);
  }
}

/** A watch stands in the conversation, but the model is not told of it. */
async function watchVideo() {
  const videos = chosenAttachments().filter(({ file }) => mayBeVideo(file));
  if (videos.length !== 1) {
    $("question").setCustomValidity("To watch, choose one video.");
    $("question").reportValidity();
    $("question").setCustomValidity("");
    return;
  }
  setRunning(new AbortController());
  const { signal } = running;
  const timeline = new Timeline(videos[0]);
  showWhetherEmpty();
  try {
    const body = await watchRequestFor(videos[0], $("question").value);
    timeline.begin(body);
    for await (const event of watch(body, signal)) timeline.show(event);
  } catch (error) {
    showFailure(timeline, error, signal);
  } finally {
    timeline.end();
    setRunning(null);
  }
}

function showFailure(view, error, signal) {
  if (signal.aborted) return view.note("Stopped.");
  view.showError(error);
  if (error instanceof ServerError) checkServer();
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
  if (!running) (event.submitter === $("watch") ? watchVideo : ask)();
});
$("stop").addEventListener("click", () => running.abort());
$("question").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("form").requestSubmit();
});

checkServer();
