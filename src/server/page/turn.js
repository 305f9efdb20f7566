// One question and its answer, as they show in the conversation.

import { $ } from "./dom.js";
import { showReport } from "./report.js";

export class Turn {
  #node = $("turn").content.firstElementChild.cloneNode(true);
  #timer;

  /** `attachments` are the chosen files that no earlier question brought. */
  constructor(question, attachments) {
    this.question = question;
    this.attachments = attachments;
    this.#part("question").textContent = question;
    this.#part("attached").textContent = attachments.map(({ file }) => file.name).join(", ");
    this.#startTimer();
    $("turns").append(this.#node);
    this.#node.scrollIntoView({ block: "nearest" }); // On a phone it lies below the form.
  }

  get answer() {
    return this.#part("answer").textContent;
  }

  /** `files` are those of the whole request, in its order. */
  showChunk(chunk, files) {
    this.#endTimer();
    const [choice] = chunk.choices;
    if (choice?.delta.reasoning) {
      this.#part("thinking").hidden = false;
      this.#part("reasoning").append(choice.delta.reasoning);
    }
    // Some models open with a space, which would indent the first line.
    const text = choice?.delta.content ?? "";
    const shown = this.#part("answer").hasChildNodes() ? text : text.trimStart();
    if (shown) this.#part("answer").append(shown);
    if (choice?.finish_reason === "length") this.note("The answer was cut off at the length limit.");
    if (chunk.stillframe) showReport((name) => this.#part(name), chunk, files);
  }

  note(text) {
    this.#part("note").textContent = text;
  }

  showError(error) {
    this.#part("error").textContent = `Error: ${error.message}`;
  }

  end() {
    this.#endTimer();
    this.#part("answer").ariaBusy = "false";
  }

  #part(name) {
    return this.#node.querySelector(`.${name}`);
  }

  #startTimer() {
    const start = performance.now();
    const show = () => {
      const seconds = (performance.now() - start) / 1000;
      this.#part("waiting").textContent = `Waiting for the first token: ${seconds.toFixed(1)} s`;
    };
    show();
    this.#timer = setInterval(show, 100);
  }

  #endTimer() {
    clearInterval(this.#timer);
    this.#part("waiting").hidden = true;
  }
}
