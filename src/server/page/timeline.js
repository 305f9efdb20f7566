// One watch in the conversation: a lane for each question, and a card for each event.

import { $, element } from "./dom.js";

const COLOURS = 5; // The style has this many.

/** "2:05" or "1:02:05". */
function positionText(seconds) {
  const whole = Math.round(seconds);
  const two = (number) => String(number).padStart(2, "0");
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

export class Timeline {
  #root = $("timeline").content.firstElementChild.cloneNode(true);
  #lanes = new Map(); // From question to its lane and colour.
  #marks = []; // Each event's button in its lane, with its times.
  #seek;
  #first = 0;
  #last = 1;

  /** `attachment` is the video, in whose preview a click on an event seeks. */
  constructor(attachment) {
    this.#seek = attachment.seek;
    this.#part("attached").textContent = attachment.file.name;
    $("turns").append(this.#root);
    this.#root.scrollIntoView({ block: "nearest" });
  }

  /** Takes the body of the request. */
  begin({ when, start = 0 }) {
    this.#first = start;
    for (const question of when) {
      const colour = `c${this.#lanes.size % COLOURS}`;
      const lane = element("div", { className: `lane ${colour}` });
      this.#lanes.set(question, { lane, colour });
      this.#part("lanes").append(element("h3", { dir: "auto" }, question), lane);
    }
  }

  show(event) {
    if (event.event === "progress") this.#showProgress(event);
    else if (event.event === "end") this.#showEvent(event);
    else if (event.event === "warning") this.#part("warnings").append(element("li", {}, event.message));
    else if (event.event === "summary") this.#showSummary(event);
  }

  note(text) {
    this.#part("note").textContent = text;
  }

  showError(error) {
    this.#part("error").textContent = error.message;
  }

  end() {
    this.#part("watched").hidden = true;
  }

  #part(name) {
    return this.#root.querySelector(`.${name}`);
  }

  #showProgress({ time, end }) {
    const last = Math.max(end ?? time, this.#first + 0.001);
    Object.assign(this.#part("watched"), { max: last - this.#first, value: time - this.#first });
    if (last === this.#last) return;
    this.#last = last;
    const ends = [this.#first, last].map((each) => element("span", {}, positionText(each)));
    this.#part("axis").replaceChildren(...ends);
    for (const mark of this.#marks) this.#place(mark);
  }

  #showEvent({ question, start, end, probability, description, thumbnail }) {
    const { lane, colour } = this.#lanes.get(question);
    const times = `${positionText(start)} to ${positionText(end)}`;
    const button = (properties, ...children) =>
      element("button", { type: "button", onclick: () => this.#seek(start), ...properties }, ...children);

    const mark = { node: button({ title: times, ariaLabel: `${question} ${times}` }), start, end };
    this.#marks.push(mark);
    this.#place(mark);
    lane.append(mark.node);

    const card = button(
      { className: colour },
      element("img", { src: thumbnail, alt: "" }),
      element("strong", {}, times),
      element("small", { dir: "auto" }, `${question} ${probability.toFixed(2)}`),
      element("span", { className: "description", dir: "auto" }, description ?? ""),
    );
    this.#part("events").append(element("li", {}, card));
  }

  #place({ node, start, end }) {
    const percent = (seconds) => `${(100 * seconds) / (this.#last - this.#first)}%`;
    Object.assign(node.style, { left: percent(start - this.#first), width: percent(end - start) });
  }

  #showSummary({ events, frames, frames_encoded }) {
    const count = events === 1 ? "1 event" : `${events || "No"} events`;
    this.note(`${count}. The model was asked about ${frames_encoded} of ${frames} frames.`);
  }
}
