import { readFileSync } from "node:fs";
import { initSync } from "../wasm/gistr.js";

initSync({ module: readFileSync(new URL("../wasm/gistr_bg.wasm", import.meta.url)) });

export * from "./api.js";
export * from "./errors.js";
