// The package's functions. index.d.ts documents them.

/** @import * as gistr from "./index.js" */

import { checked, run, toJson } from "./call.js";
import { InputError, UsageError } from "./errors.js";

/** @type {typeof gistr.summarize} */
export function summarize(sources, options = {}) {
  const given = checked(sources);
  /** @type {{ summary: gistr.Summary, texts: (string | boolean)[], warnings: gistr.Warning[] }} */
  const { summary, texts, warnings } = run(given, options, (call, json) => call.summarize(json));
  const read = texts.flatMap((text, index) => (text === false ? [] : [text === true ? given[index]?.content : text]));
  for (const [index, source] of summary.sources.entries()) source.text = String(read[index]);
  return { ...summary, warnings };
}

/** @type {typeof gistr.split} */
export function split(sources, options = {}) {
  return run(checked(sources), options, (call, json) => call.split(json));
}

/** @type {typeof gistr.keywords} */
export function keywords(sources, options = {}) {
  const { count = 10, ...rest } = typeof options === "number" ? { count: options } : Object(options);
  if (!Number.isInteger(count) || count < 1) {
    throw new UsageError("`count` must be a whole number from 1 up", { options: ["count"] });
  }
  return run(checked(sources), rest, (call, json) => call.keywords(Math.min(count, 2 ** 31), json));
}

/** @type {typeof gistr.fitMessages} */
export function fitMessages(messages, options = {}) {
  if (!Array.isArray(messages)) throw new InputError("the messages must be an array");
  // Pictures, addresses and dates have no form in JSON, so a number stands in for each.
  /** @type {unknown[]} */
  const opaque = [];
  const isOpaque = (/** @type {unknown} */ value) =>
    ArrayBuffer.isView(value) || [ArrayBuffer, Blob, Date, URL].some((type) => value instanceof type);
  const history = toJson(messages, "the messages", InputError, (value) =>
    isOpaque(value) ? { $gistr: opaque.push(value) - 1 } : undefined,
  );
  const fitted = run([], options, (call, json) => call.fit_messages(history, json));
  return opaque.length ? JSON.parse(JSON.stringify(fitted), (_, value) => opaque[value?.$gistr] ?? value) : fitted;
}
