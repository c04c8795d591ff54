// What the report and the server's page both do with the two panes.

import { all, byId } from "./dom.js";

/** Makes a click on a line of the summary show its place, and "Hide the rest" hide the rest. */
export function startReader() {
  byId("view", HTMLElement).addEventListener("click", (event) => {
    const line = event.target instanceof Element && event.target.closest("a.line");
    if (!(line instanceof HTMLAnchorElement)) return;
    event.preventDefault();
    // In the report, a line's first word may not be kept, and may then be hidden.
    const first = byId(line.hash.slice(1), HTMLElement);
    const marks = all("[data-step]", first.parentElement ?? first);
    const place = marks.slice(marks.indexOf(first)).find((mark) => mark.matches(".kept")) ?? first;
    for (const earlier of all(".current")) earlier.classList.remove("current");
    place.classList.add("current");
    // On a phone the source is far below, and Back returns to the summary.
    history.pushState(null, "");
    place.tabIndex = -1;
    place.focus({ preventScroll: true });
    place.scrollIntoView({ block: "center", inline: "start" });
  });
  const only = byId("only", HTMLInputElement);
  only.addEventListener("input", () => {
    document.body.classList.toggle("only", only.checked);
    reveal(all(".current")[0] ?? answerInSource());
  });
}

/** Returns the place of the best answer in its source, if there is one. */
export function answerInSource() {
  const line = all("#answer a")[0];
  return line instanceof HTMLAnchorElement ? byId(line.hash.slice(1), HTMLElement) : undefined;
}

/**
 * Scrolls the sources to `place`. It moves only that pane, and so does nothing on a phone.
 * @param {HTMLElement | undefined} place
 */
export function reveal(place) {
  const pane = document.getElementById("sources");
  if (pane && place) pane.scrollTop = place.offsetTop - pane.offsetTop - pane.clientHeight / 3;
}

/**
 * Returns the summary as text.
 * @param {boolean} isAsMade whether it is as gistr made it, and no slider has changed it since
 */
export function summaryText(isAsMade) {
  const summary = byId("summary", HTMLElement);
  const isCited = byId("cite", HTMLInputElement).checked;
  if (isAsMade && !isCited) return summary.dataset.text ?? "";
  /** @param {HTMLElement} line */
  const textOf = (line) => {
    if (line.matches("h3")) return `${line.dataset.text}\n`;
    // biome-ignore lint/performance/useDomNodeTextContent: the words that are hidden must be left out.
    const words = all(":scope > span", line)[0]?.innerText ?? "";
    if (line.matches(".speaker")) return `${words} `;
    const gap = line.matches(".node:has(+ [hidden])") ? "…\n" : "";
    return `${words}${isCited ? ` [${line.dataset.cite}]` : ""}\n${gap}`;
  };
  return all(":scope > :is(.line, h3[data-text]):not([hidden])", summary).map(textOf).join("").trimEnd();
}
