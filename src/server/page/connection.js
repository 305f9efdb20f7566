// The model's name, or why there is none yet, and the API key.

import { modelName, useKey } from "./api.js";
import { $ } from "./dom.js";

const RETRY_MS = 1000;

let retry;
let checks = 0;

/** Keeps trying until the server is ready or asks for a key. */
export async function checkServer() {
  clearTimeout(retry);
  const check = ++checks;
  const { name, error } = await modelName().then(
    (name) => ({ name }),
    (error) => ({ error }),
  );
  if (check !== checks) return;
  const text = name ?? error.message;
  // A screen reader would repeat it at each try.
  if ($("model").textContent !== text) $("model").textContent = text;

  if (error?.status === 401) askForKey();
  else if (!error || error.status) stopAskingForKey();
  if (error && error.status !== 401) retry = setTimeout(checkServer, RETRY_MS);
}

function askForKey() {
  $("model").textContent = "An API key is needed";
  if ($("key").value) $("key-hint").textContent = "The server refused that key.";
  $("key-form").hidden = false;
  $("key").focus();
  $("key").select();
}

function stopAskingForKey() {
  if ($("key-form").contains(document.activeElement)) $("question").focus();
  $("key-form").hidden = true;
}

$("key-form").addEventListener("submit", (event) => {
  event.preventDefault();
  useKey($("key").value.trim());
  checkServer();
});
