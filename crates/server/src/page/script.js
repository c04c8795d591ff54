"use strict";
const byId = (id) => document.getElementById(id);
const [text, query, token, amount, tokens, unit, method, readout, problem, view, copy] = [
  "text", "query", "token", "amount", "tokens", "unit", "method", "status", "problem", "view", "copy",
].map(byId);

let files = [];
let methods = [];
let summary = "";
// The budget is whichever was touched last: the slider's share, or the number of tokens.
let isTokenBudget = false;

async function call(path, init) {
  const headers = token.value.trim() ? { Authorization: `Bearer ${token.value.trim()}` } : {};
  const response = await fetch(path, { ...init, headers }).catch(() => {
    throw new Error("The server cannot be reached, or a file has changed since it was added.");
  });
  if (response.status === 401) {
    token.hidden = false;
    throw new Error("This server needs its access token. Enter it above.");
  }
  const result = await response.json();
  if (!response.ok) throw new Error(result.error);
  return result;
}

function listMethods() {
  const supported = methods.filter((each) => each.units.includes(unit.value) && !each.needs_reference);
  const chosen = method.value;
  const option = (each) => Object.assign(new Option(each.name, each.name, false, each.name === chosen), { title: each.about });
  if (supported.length) method.replaceChildren(...supported.map(option));
}

function request() {
  const form = new FormData();
  // Send the text as a file, since a form would turn a field's line breaks into CR LF.
  if (text.value.trim()) form.append("file", new Blob([text.value]), "pasted text");
  for (const file of files) form.append("file", file);
  const budget = isTokenBudget && tokens.value ? { tokens: tokens.value } : { ratio: amount.value / 100 };
  const options = { ...budget, tokenizer: "o200k_base", query: query.value, unit: unit.value, method: method.value };
  for (const [key, value] of Object.entries(options)) form.append(key, value);
  return form;
}

function show(result, notes) {
  // The server has escaped the text, as it does for the report.
  view.innerHTML = result?.html ?? "";
  summary = result?.text ?? "";
  copy.disabled = !summary;
  copy.textContent = "Copy";
  readout.value = result ? `${result.input.tokens.toLocaleString()} → ${result.output.tokens.toLocaleString()} tokens` : "";
  problem.textContent = notes.join(" ");
  problem.hidden = notes.length === 0;
  if (!result) return;
  if (isTokenBudget) amount.value = (100 * tokens.value) / Math.max(result.input.tokens, 1);
  else tokens.value = Math.max(1, Math.floor((result.input.tokens * amount.value) / 100));
  amount.setAttribute("aria-valuetext", `${amount.value}%`);
}

async function refresh() {
  try {
    if (!methods.length) {
      methods = (await call("v1/methods")).methods;
      listMethods();
    }
    if (!text.value.trim() && !files.length) return show(null, []);
    const result = await call("page/view", { method: "POST", body: request() });
    show(result, result.warnings);
  } catch (error) {
    show(null, [error.message]);
  }
}

// One request at a time, and then one for all that changed meanwhile, so a drag cannot fill the server's queue.
let isStale = false;
async function update() {
  isStale = true;
  if (view.ariaBusy === "true") return;
  view.ariaBusy = "true";
  while (isStale) {
    isStale = false;
    await refresh();
  }
  view.ariaBusy = "false";
}

function setFiles(newFiles) {
  files = newFiles;
  const item = (file) => {
    const button = Object.assign(document.createElement("button"), { textContent: `${file.name} ×`, ariaLabel: `Remove ${file.name}` });
    button.addEventListener("click", () => setFiles(files.filter((other) => other !== file)));
    const line = document.createElement("li");
    line.append(button);
    return line;
  };
  byId("files").replaceChildren(...files.map(item));
  update();
}

async function copySummary() {
  if (navigator.clipboard) return navigator.clipboard.writeText(summary);
  // The Clipboard API is missing over plain HTTP from another machine, so fall back to execCommand.
  document.addEventListener("copy", (event) => {
    event.clipboardData.setData("text/plain", summary);
    event.preventDefault();
  }, { once: true });
  if (!document.execCommand("copy")) throw new Error("refused");
}

amount.addEventListener("input", () => (isTokenBudget = false));
tokens.addEventListener("input", () => (isTokenBudget = true));
unit.addEventListener("input", listMethods);
for (const control of [text, query, token, amount, tokens, unit, method]) control.addEventListener("input", update);
byId("only").addEventListener("input", (event) => document.body.classList.toggle("only", event.target.checked));
byId("controls").addEventListener("submit", (event) => event.preventDefault());
copy.addEventListener("click", () =>
  copySummary().then(() => (copy.textContent = "Copied"), () => (copy.textContent = "Not allowed")));
byId("choose").addEventListener("click", () => byId("picker").click());
byId("picker").addEventListener("change", (event) => {
  setFiles([...files, ...event.target.files]);
  event.target.value = "";
});
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop") setFiles([...files, ...event.dataTransfer.files]);
  });
}
update();
