// Passes one call's arguments into WebAssembly, and its result or error back.

/** @import { Options, Source, Sources } from "./index.js" */

import { __wbg_reset_state, Call } from "../wasm/gistr.js";
import { BudgetError, GistrError, InputError, ModelError, TooLongError, UsageError } from "./errors.js";

/** @type {Record<string, typeof GistrError>} */
const ERRORS = { usage: UsageError, input: InputError, budget: BudgetError, too_long: TooLongError, model: ModelError };
const LONE_SURROGATE = /\p{Surrogate}/gu;

/**
 * JSON in which half a surrogate pair is U+FFFD, since Rust has no such string.
 * @param {unknown} value
 * @param {string} what
 * @param {typeof GistrError} type
 * @param {(value: unknown) => unknown} [standIn] what to write in place of a value, if anything
 */
export function toJson(value, what, type = UsageError, standIn) {
  try {
    return JSON.stringify(value, function (key, one) {
      return standIn?.(this[key]) ?? (typeof one === "string" ? one.replace(LONE_SURROGATE, "\uFFFD") : one);
    });
  } catch (cause) {
    throw new type(`${what} cannot be written as JSON`, { cause });
  }
}

/**
 * @param {string} name
 * @param {unknown} value
 * @returns {unknown}
 */
function optionValue(name, value) {
  if (Array.isArray(value)) return value.map((one) => optionValue(name, one));
  if (value instanceof RegExp) {
    const flags = value.flags.replace(/[^is]/g, "");
    return flags ? `(?${flags})${value.source}` : value.source;
  }
  // JSON would drop these, or turn them into null, which means the default.
  if (
    typeof value === "function" ||
    typeof value === "symbol" ||
    (typeof value === "number" && !Number.isFinite(value))
  ) {
    throw new UsageError(`\`${name}\` cannot be ${typeof value === "number" ? value : `a ${typeof value}`}`, {
      options: [name],
    });
  }
  // Sizes in WebAssembly have 32 bits, and no input reaches that.
  return typeof value === "number" && name !== "seed" ? Math.min(value, 2 ** 31 - 1) : value;
}

/** @param {Options} options */
function optionsAsJson(options) {
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    throw new UsageError("the options must be an object, such as { words: 100 }");
  }
  const entries = Object.entries(options).map(([name, value]) => [
    name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
    optionValue(name, value),
  ]);
  return toJson(Object.fromEntries(entries), "the options");
}

/** @param {unknown} value */
function contentOf(value) {
  if (typeof value === "string") return value;
  if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  return value instanceof ArrayBuffer ? new Uint8Array(value) : undefined;
}

/**
 * Returns each source's content, and the rest of it as JSON.
 * @param {Sources} sources
 */
export function checked(sources) {
  return /** @type {Source[]} */ (Array.isArray(sources) ? sources : [sources]).map((source) => {
    const bare = contentOf(source);
    const { text, bytes, name, id, title } = bare === undefined ? Object(source) : {};
    const content = bare ?? contentOf(text ?? bytes);
    if (content === undefined)
      throw new UsageError("a source must be a string, bytes, or an object with text or bytes");
    return { content, label: toJson({ name, id, title }, "a source's id") };
  });
}

/**
 * @param {ReturnType<typeof checked>} sources
 * @param {Options} options
 * @param {(call: Call, options: string) => string} work
 */
export function run(sources, options, work) {
  const json = optionsAsJson(options);
  let result;
  try {
    const call = new Call();
    for (const { content, label } of sources) {
      if (typeof content === "string") call.add_text(content, label);
      else call.add_bytes(content, label);
    }
    result = JSON.parse(work(call, json));
  } catch (cause) {
    // A trap leaves the instance's memory in any state.
    __wbg_reset_state();
    throw new InputError("the input cannot be processed; it may be damaged, too deeply nested or too large", { cause });
  }
  if (!result.error) return result;
  const { kind, message, options: named } = result.error;
  throw new (ERRORS[kind] ?? GistrError)(message, { options: named });
}
