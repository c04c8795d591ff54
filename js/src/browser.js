import init from "../wasm/gistr.js";

// Bundlers recognize this form, and copy the file to their output.
await init({ module_or_path: new URL("../wasm/gistr_bg.wasm", import.meta.url) });

export * from "./api.js";
export * from "./errors.js";
