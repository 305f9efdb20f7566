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

/** Yields the chunks of a streamed answer. */
export async function* chat(body, signal) {
  const response = await call("v1/chat/completions", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ ...body, stream: true, stream_options: { include_usage: true } }),
    signal,
  });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  let isComplete = false;
  while (true) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) break;
    const lines = value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    for (const line of lines.filter((line) => line.startsWith("data:"))) {
      const data = line.slice("data:".length).trim();
      isComplete = data === "[DONE]";
      if (isComplete) break;
      const chunk = JSON.parse(data);
      if (chunk.error) throw new ServerError(chunk.error.message, chunk.error.code);
      yield chunk;
    }
  }
  if (!isComplete) throw new ServerError("the connection was lost before the answer ended");
}
