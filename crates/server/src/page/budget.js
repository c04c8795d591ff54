// The budget: a number, what it counts, a slider that follows it, and the count that was reached.

import { byId } from "./dom.js";

/** @typedef {"words" | "sentences" | "tokens"} Measure */

/** About how many words each holds, to keep the summary's size when the measure changes. */
const WORDS_IN = { words: 1, sentences: 20, tokens: 0.75 };
const MAX_BUDGET = 1e9;

const budget = byId("budget", HTMLInputElement);
const select = byId("measure", HTMLSelectElement);
const slider = byId("amount", HTMLInputElement);
const status = byId("status", HTMLOutputElement);

const chosenMeasure = () => /** @type {Measure} */ (select.value);
/** @type {Measure} */
let measure = "words";
/** The size of the input, in `measure`. */
let total = 1000;

/** The slider's scale is quadratic, since most summaries are a small share of their text. */
const budgetAtSlider = () => Math.max(1, Math.ceil(total * (slider.valueAsNumber / 100) ** 2));

function limit() {
  const value = Math.floor(budget.valueAsNumber);
  return value >= 1 ? Math.min(value, MAX_BUDGET) : undefined;
}

export function startBudget() {
  measure = chosenMeasure();
  slider.addEventListener("input", () => {
    budget.valueAsNumber = budgetAtSlider();
  });
  select.addEventListener("input", () => {
    const scale = WORDS_IN[measure] / WORDS_IN[chosenMeasure()];
    budget.valueAsNumber = Math.max(
      1,
      Math.round((limit() ?? Number(budget.defaultValue) / WORDS_IN[measure]) * scale),
    );
    [measure, total] = [chosenMeasure(), total * scale];
  });
}

/** Returns nothing while the field has no number, as when it is being edited. */
export function budgetOptions() {
  const value = limit();
  return value ? { [measure]: String(value) } : undefined;
}

/** The last count is not shown beside a new budget, which it might be over. */
export function showWaiting() {
  const text = limit() ? "…" : "Enter a number from 1 up";
  if (status.value !== text) status.value = text;
}

/** @param {import("./server.js").View | undefined} result */
export function showCounts(result) {
  total = result?.input[measure] ?? total;
  const kept = result?.output[measure] ?? 0;
  status.value = result ? `${kept.toLocaleString()} of ${total.toLocaleString()} ${measure}` : "";
  const value = limit() ?? 1;
  if (value !== budgetAtSlider()) slider.valueAsNumber = 100 * Math.sqrt(Math.min(1, value / Math.max(total, 1)));
  slider.ariaValueText = `${value} ${measure}`;
}
