// The report's slider, which shows more or less of a ranking that is all in the file.

import { copyOnClick } from "./clipboard.js";
import { all, byId } from "./dom.js";
import { answerInSource, reveal, startReader, summaryText } from "./reader.js";

const controls = byId("controls", HTMLFormElement);
const amount = byId("amount", HTMLInputElement);
const copy = byId("copy", HTMLButtonElement);
const wordsByStep = (amount.dataset.words ?? "").split(" ");

/** @type {HTMLElement[][]} */
const elementsByStep = wordsByStep.map(() => []);
for (const element of all("[data-step], [data-from]")) {
  elementsByStep[Number(element.dataset.step ?? element.dataset.from)]?.push(element);
}

let shown = Number(amount.defaultValue);

function update() {
  const wanted = Number(amount.value);
  // Only what is between the old position and the new one changes, which keeps a long text quick.
  for (let step = Math.min(shown, wanted) + 1; step <= Math.max(shown, wanted); step++) {
    for (const element of elementsByStep[step] ?? []) {
      if (element.dataset.step) element.classList.toggle("kept", step <= wanted);
      else element.hidden = step > wanted;
    }
  }
  shown = wanted;
  const count = `${wordsByStep[wanted]} of ${amount.dataset.total} words`;
  const header = byId("count", HTMLElement);
  header.textContent = header.textContent.replace(/\d+ of \d+ words/, count);
  byId("status", HTMLOutputElement).value = count;
  amount.ariaValueText = count;
  document.body.classList.toggle("only", byId("only", HTMLInputElement).checked);
  copy.textContent = "Copy";
}

startReader();
copyOnClick(copy, async () => summaryText(amount.value === amount.defaultValue));
controls.addEventListener("input", update);
controls.addEventListener("reset", () => setTimeout(update));
controls.addEventListener("submit", (event) => event.preventDefault());
controls.hidden = wordsByStep.length < 2;
update();
reveal(answerInSource());
