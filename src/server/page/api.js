// Calls to the server. URLs are relative, so that a proxy may add a prefix.

/** `status` is absent when the server did not say anything. */
export class ServerError extends Error {
  constructor(message, status) {
    super(status ? `${message} (${status})` : message);
    this.status = status;
  }
}

let key = "";

export function useKey(value) {
  key = value;
}

async function call(path, options = {}) {
  const headers = { ...options.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new ServerError("the server cannot be reached");
  });
  if (response.ok) return response;
  // A proxy's refusal may not be JSON.
  const body = await response.json().catch(() => null);
  throw new ServerError(body?.error?.message ?? "the request failed", response.status);
}

export async function modelName() {
  return (await (await call("v1/models")).json()).data[0].id;
}

/** Yields the text of each server-sent event, until the connection ends. */
async function* post(path, body, signal) {
  const response = await call(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal,
  });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  while (true) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) break;
    const lines = value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    for (const line of lines.filter((line) => line.startsWith("data:"))) {
      yield line.slice("data:".length).trim();
    }
  }
}

function parse(data) {
  const value = JSON.parse(data);
  if (value.error) throw new ServerError(value.error.message, value.error.code);
  return value;
}

/** Yields the chunks of a streamed answer. */
export async function* chat(body, signal) {
  const streamed = { ...body, stream: true, stream_options: { include_usage: true } };
  let isComplete = false;
  for await (const data of post("v1/chat/completions", streamed, signal)) {
    isComplete = data === "[DONE]";
    if (!isComplete) yield parse(data);
  }
  if (!isComplete) throw new ServerError("the connection was lost before the answer ended");
}

/** Yields the events of a watch. */
export async function* watch(body, signal) {
  let event;
  for await (const data of post("v1/watch", body, signal)) yield (event = parse(data));
  if (event?.event !== "summary") {
    throw new ServerError("the connection was lost before the watch ended");
  }
}
