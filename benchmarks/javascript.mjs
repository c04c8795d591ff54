// The time that the npm package takes for news articles, as a ratio to the command's on one thread.
//
//   scripts/build_js.sh && node benchmarks/javascript.mjs DATA target/release/gistr

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { summarize } from "../js/src/node.js";

const [data, command] = process.argv.slice(2);
if (!data || !command) throw new Error("give the folder of data sets, and the gistr command");
const lines = gunzipSync(readFileSync(`${data}/cnndm/valid.jsonl.gz`))
  .toString()
  .trim()
  .split("\n");
const articles = lines.map((line) => JSON.parse(line).document);

/** @param {() => void} work */
function seconds(work) {
  const start = performance.now();
  work();
  return (performance.now() - start) / 1000;
}

console.log("| options | articles | JavaScript, a second | command, a second | times as long |\n|---|---|---|---|---|");
for (const [options, count] of /** @type {const} */ ([
  [{ sentences: 3 }, 1000],
  [{ unit: "word", ratio: 0.5 }, 100],
  [{ words: 60, query: "What did the police say?" }, 40],
])) {
  const texts = articles.slice(0, count);
  const input = texts.map((document) => JSON.stringify({ document })).join("\n");
  const flags = Object.entries(options).map(([name, value]) => `--${name}=${value}`);
  const batch = ["batch", "-", "--threads=1", "--quiet", ...flags];
  let [ours, native] = [Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY];
  // They take turns, and each keeps its best round.
  for (let round = 0; round < 3; round++) {
    ours = Math.min(
      ours,
      seconds(() => texts.map((text) => summarize(text, options))),
    );
    native = Math.min(
      native,
      seconds(() => execFileSync(command, batch, { input, maxBuffer: 2 ** 30 })),
    );
  }
  const rates = [ours, native].map((time) => Math.round(texts.length / time));
  console.log(`| \`${flags.join(" ")}\` | ${texts.length} | ${rates.join(" | ")} | ${(ours / native).toFixed(1)} |`);
}
