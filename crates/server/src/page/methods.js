// The list of methods, which depends on the unit.

import { byId } from "./dom.js";

const unit = byId("unit", HTMLSelectElement);
const method = byId("method", HTMLSelectElement);

/** @type {string[]} */
let notes = [];

/** @param {import("./server.js").Method[]} methods */
export function startMethods(methods) {
  const usable = methods.filter((each) => !each.needs_reference);
  // The user's own choice comes back once the unit allows it.
  let chosen = method.value;
  const list = () => {
    const supported = usable.filter((each) => each.units.includes(unit.value));
    const options = supported.map(({ name, about }) =>
      Object.assign(new Option(name, name, false, name === chosen), { title: about }),
    );
    method.replaceChildren(...options);
    notes =
      method.value === chosen ? [] : [`${chosen} cannot pick ${unit.value}s, so the method is now ${method.value}.`];
  };
  unit.addEventListener("input", list);
  method.addEventListener("input", () => {
    [chosen, notes] = [method.value, []];
  });
  list();
}

/** Says so if the unit has changed the method. */
export function methodNote() {
  return notes;
}
