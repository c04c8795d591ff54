// Wires the page together: any change asks the server again, and shows what it answers.

import { budgetOptions, showCounts, showWaiting, startBudget } from "./budget.js";
import { copyOnClick } from "./clipboard.js";
import { byId } from "./dom.js";
import { onFiles } from "./drop.js";
import { FileSet } from "./files.js";
import { methodNote, startMethods } from "./methods.js";
import { answerInSource, reveal, startReader, summaryText } from "./reader.js";
import { remember } from "./remember.js";
import { getSettings, getView } from "./server.js";

const PASTED = "pasted text";

const text = byId("text", HTMLTextAreaElement);
const query = byId("query", HTMLInputElement);
const unit = byId("unit", HTMLSelectElement);
const method = byId("method", HTMLSelectElement);
const view = byId("view", HTMLElement);
const copy = byId("copy", HTMLButtonElement);
const files = new FileSet(byId("files", HTMLUListElement), update);

/** @type {import("./server.js").Settings | undefined} */
let settings;
/** Whether something has changed since the last request was sent. */
let isStale = false;
/** Whether the panes show what the controls ask for. */
let isCurrent = false;
/** @type {Promise<void> | undefined} */
let updating;

/** @param {string[]} notes */
function showNotes(notes) {
  const list = byId("problem", HTMLUListElement);
  list.replaceChildren(...notes.map((note) => Object.assign(document.createElement("li"), { textContent: note })));
  list.hidden = notes.length === 0;
}

/** @param {import("./server.js").View | undefined} result */
function show(result) {
  const [scrolled, answer] = [document.getElementById("sources")?.scrollTop ?? 0, answerInSource()?.id];
  // The server has escaped the text, as it does for the report.
  view.innerHTML = result?.html ?? "";
  document.getElementById("sources")?.scrollTo({ top: scrolled });
  if (answerInSource()?.id !== answer) reveal(answerInSource());
  isCurrent = Boolean(result?.output.chars);
  copy.disabled = !isCurrent;
  showCounts(result);
}

async function refresh() {
  if (!settings) {
    settings = await getSettings();
    startMethods(settings.methods);
  }
  // As a file, since a form would turn a field's line breaks into CR LF.
  const pasted = text.value.trim() ? [new File([text.value], PASTED)] : [];
  const { sent, notes } = files.within(settings.max_body, pasted);
  const budget = budgetOptions();
  if (!budget) {
    isCurrent = false;
    copy.disabled = true;
    return;
  }
  const options = { ...budget, query: query.value, unit: unit.value, method: method.value };
  const result = sent.length ? await getView(sent, options) : undefined;
  // Its count would stand beside another budget.
  if (isStale) return;
  files.markSkipped(result?.skipped.flatMap((index) => sent[index] ?? []) ?? []);
  show(result?.html ? result : undefined);
  showNotes([...notes, ...methodNote(), ...(result?.notes ?? [])]);
}

/** One request at a time, and then one for all that changed meanwhile, so that a drag cannot fill the server's queue. */
async function refreshUntilCurrent() {
  view.ariaBusy = "true";
  while (isStale) {
    isStale = false;
    await refresh().catch((/** @type {Error} */ error) => {
      show(undefined);
      showNotes([error.message]);
    });
  }
  view.ariaBusy = "false";
  updating = undefined;
}

function update() {
  isStale = true;
  copy.textContent = "Copy";
  showWaiting();
  updating ??= refreshUntilCurrent();
}

remember([text, query, byId("budget", HTMLInputElement), byId("measure", HTMLSelectElement), unit, method]);
startReader();
startBudget();
onFiles((dropped) => {
  view.ariaBusy = "true";
  files.add(dropped);
});
copyOnClick(copy, async () => {
  await updating;
  if (!isCurrent) throw new Error("there is no summary");
  return summaryText(true);
});
for (const form of document.forms) {
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", ({ target }) => {
    if (target instanceof HTMLInputElement && ["checkbox", "file"].includes(target.type)) copy.textContent = "Copy";
    else update();
  });
}
byId("more", HTMLButtonElement).addEventListener("click", ({ currentTarget }) => {
  const isOpen = document.body.classList.toggle("more");
  if (currentTarget instanceof Element) currentTarget.ariaExpanded = String(isOpen);
});
// On a phone, the answer is under the controls.
query.addEventListener("keydown", async (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  await updating;
  document.getElementById("answer")?.scrollIntoView({ block: "nearest" });
});
update();
