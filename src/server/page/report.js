// What a stream's last chunk says about the work behind the answer.

import { element } from "./dom.js";

const STAGES = {
  queue: "Queue",
  media: "Media",
  encoder: "Encoder",
  prune: "Prune",
  prefill: "Prefill",
  generation: "Generation",
};

const count = (number) => number.toLocaleString("en");
const share = (some, whole) => `${count(some)} of ${count(whole)}`;
const duration = (ms) => (ms < 999.5 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(2)} s`);

function showStages(part, timings) {
  const stages = Object.entries(STAGES);
  const total = stages.reduce((sum, [stage]) => sum + timings[stage], 0);
  for (const [stage, label] of stages) {
    const time = duration(timings[stage]);
    const segment = element("span", { className: stage, title: `${label}: ${time}` });
    segment.style.width = `${(100 * timings[stage]) / total}%`;
    part("bar").append(segment);
    const swatch = element("i", { className: `swatch ${stage}` });
    part("stages").append(
      element("li", {}, swatch, label, element("span", { className: "time" }, time)),
    );
  }
}

function rowOf(item, name) {
  const frames = item.times.length === 1 ? "1 frame" : `${item.times.length} frames`;
  const detail = item.kind === "video" ? frames : `${item.width} × ${item.height}`;
  const patches = item.patches_encoded
    ? share(item.patches_encoded, item.patches)
    : "from the cache";
  return element(
    "tr",
    {},
    element("td", {}, name, " ", element("small", {}, detail)),
    element("td", {}, share(item.tokens_kept, item.tokens)),
    element("td", {}, patches),
  );
}

/** `part` finds an element of the turn by its class. */
export function showReport(part, { stillframe, usage }, files) {
  const { timings_ms: timings, media, warnings, overlay } = stillframe;
  part("warnings").append(...warnings.map((warning) => element("li", {}, warning)));

  // The first token comes from the prefill, so it does not count towards the speed.
  const speed = (1000 * (usage.completion_tokens - 1)) / timings.generation;
  part("first-token").textContent = duration(timings.first_token);
  part("speed").textContent = Number.isFinite(speed) ? speed.toFixed(speed < 100 ? 1 : 0) : "–";
  part("prompt-tokens").textContent = count(usage.prompt_tokens);
  showStages(part, timings);

  part("items").append(...media.map((item, i) => rowOf(item, files[i].name)));
  part("items").parentElement.hidden = !media.length;
  part("report").firstElementChild.textContent = `First token in ${duration(timings.first_token)}`;
  part("report").hidden = false;

  if (overlay) part("overlay").src = overlay;
  part("skipped").hidden = !overlay;
}
