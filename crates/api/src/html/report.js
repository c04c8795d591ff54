"use strict";
const [controls, amount, readout, only] = ["controls", "amount", "status", "only"].map((id) => document.getElementById(id));
const steps = [];
for (const span of document.querySelectorAll("[data-step]")) (steps[span.dataset.step] ??= []).push(span);

let shown = Number(amount.defaultValue);
function update() {
  const wanted = Number(amount.value);
  // Only the spans between the old position and the new one change, which keeps a long text quick.
  for (let step = Math.min(shown, wanted) + 1; step <= Math.max(shown, wanted); step++) {
    for (const span of steps[step]) span.classList.toggle("kept", step <= wanted);
  }
  shown = wanted;
  readout.value = `${wanted} of ${amount.max}`;
  amount.setAttribute("aria-valuetext", readout.value);
  document.body.classList.toggle("only", only.checked);
}
controls.addEventListener("input", update);
controls.addEventListener("reset", () => setTimeout(update));
controls.addEventListener("submit", (event) => event.preventDefault());
controls.hidden = steps.length === 0;
update();
