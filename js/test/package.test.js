// Runs in an empty project into which the tarball was installed: see python/tests/test_javascript.py.

import assert from "node:assert/strict";
import test from "node:test";
import * as gistr from "gistr";

const TEXT =
  "🐊 Le café ouvre à midi. Half \ud83d a pair. Dogs travel free. 鳄鱼在晒太阳。Lorries cannot board until June.";
const encode = (text) => new TextEncoder().encode(text);
const works = () =>
  assert.equal(gistr.summarize(TEXT, { query: "Do dogs pay?", sentences: 1 }).text, "Dogs travel free.");

test("offsets index the string that was given", () => {
  const text = `\uFEFF${TEXT}`;
  const summary = gistr.summarize(text, { ratio: 1 });
  assert.equal(summary.sources[0].text, text);
  for (const ranges of [summary.spans, gistr.split(text), gistr.split(text, { unit: "word" })]) {
    assert.ok(ranges.length >= 5);
    for (const { start, end, text: words } of ranges) assert.equal(text.slice(start, end).toWellFormed(), words);
  }
});

test("a unit names its source by its place among those given, also after one that is skipped", () => {
  const picture = new Uint8Array([0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a, 0, 0]);
  const units = gistr.split(["Cats purr.", picture, "Dogs bark."], { skipUnreadable: true });
  assert.deepEqual(
    units.map((unit) => unit.source),
    [0, 2],
  );
});

test("offsets index the text that was read from HTML or bytes", () => {
  const html = "<html><body><nav>Home</nav><p>Le <b>café</b> ouvre 🐊. Dogs travel free.</p></body></html>";
  for (const summary of [gistr.summarize(html, { inputFormat: "html" }), gistr.summarize(encode(html).buffer)]) {
    const [{ text, format }] = summary.sources;
    assert.deepEqual([format, summary.spans.length], ["html", 2]);
    for (const span of summary.spans) assert.equal(text.slice(span.start, span.end), span.text);
  }
});

test("sources keep their labels, and an unreadable one can be skipped", () => {
  const sources = [
    { bytes: Uint8Array.of(137, 80, 78, 71, 13, 10), name: "a.png" },
    { text: "The dam held.", id: 7 },
  ];
  const summary = gistr.summarize(sources, { skipUnreadable: true });
  assert.deepEqual(
    summary.sources.map(({ id, text }) => [id, text]),
    [[7, "The dam held."]],
  );
  assert.match(summary.warnings[0].message, /a\.png/);
  assert.throws(() => gistr.summarize(sources), gistr.InputError);
});

test("options may be in camel case or as the other interfaces spell them, and patterns may be RegExps", () => {
  for (const name of ["minRelevance", "min_relevance"]) {
    const summary = gistr.summarize(TEXT, { query: "kafka consumer lag", [name]: 0.9 });
    assert.deepEqual([summary.text, summary.warnings[0].kind], ["", "no_match"]);
  }
  assert.equal(gistr.summarize(TEXT, { keep: /LORRIES/i, sentences: 1 }).text, "Lorries cannot board until June.");
});

test("bad input throws a typed error, and the module still works", () => {
  const cycle = {};
  cycle.self = cycle;
  for (const [call, type, message] of [
    [() => gistr.summarize(), gistr.UsageError, /a source must be/],
    [() => gistr.summarize([TEXT, 7]), gistr.UsageError, /a source must be/],
    [() => gistr.summarize(TEXT, 50), gistr.UsageError, /must be an object/],
    [() => gistr.summarize(TEXT, { wrods: 5 }), gistr.UsageError, /nearest is words/],
    [() => gistr.summarize(TEXT, { words: Number.NaN }), gistr.UsageError, /NaN/],
    [() => gistr.summarize(TEXT, { minRelevance: 2 }), gistr.UsageError, /`minRelevance`/],
    [() => gistr.summarize(TEXT, { model: "some/model" }), gistr.UsageError, /needs files/],
    [() => gistr.summarize(TEXT, { keep: "Lorries", words: 2 }), gistr.BudgetError, /`keep`/],
    [() => gistr.summarize(TEXT, { maxSize: 9 }), gistr.TooLongError, /`maxSize`/],
    [() => gistr.summarize("<div>".repeat(5000), { inputFormat: "html" }), gistr.InputError, /nesting/],
    [() => gistr.summarize("[".repeat(100_000), { inputFormat: "json", keep: "(" }), gistr.UsageError, /regular/],
    [() => gistr.summarize(encode("%PDF-1.4\nbroken")), gistr.InputError, /pdf/],
    [() => gistr.keywords(TEXT, { count: 0 }), gistr.UsageError, /count/],
    [() => gistr.fitMessages([cycle]), gistr.InputError, /JSON/],
  ]) {
    assert.throws(
      call,
      (error) => error instanceof type && error instanceof gistr.GistrError && message.test(error.message),
      `${call}`,
    );
    works();
  }
});

test("an invalid value names its option, and a huge budget is valid", () => {
  assert.throws(() => gistr.summarize(TEXT, { minRelevance: "x" }), { options: ["minRelevance"] });
  assert.equal(gistr.summarize("The dam held.", { tokens: Number.MAX_SAFE_INTEGER }).text, "The dam held.");
});

test("what JSON cannot hold comes back from fitMessages as it was", () => {
  const [image, url] = [Uint8Array.of(1, 2), new URL("https://example.org/a.png")];
  const messages = [{ role: "user", content: [{ type: "image", image, url }], sent: new Date(0) }];
  assert.deepEqual(gistr.fitMessages(messages, { tokens: 500 }), messages);
});

test("the deepest nesting that is allowed is read", () => {
  assert.equal(gistr.summarize(`${"<div>".repeat(990)}The dam held.`, { inputFormat: "html" }).text, "The dam held.");
});

test("the module works again after a trap", () => {
  // With almost none of the call stack left, a call traps at some depth inside WebAssembly.
  const html = `${"<div>".repeat(990)}The dam held.`;
  let trapped;
  const dive = () => {
    try {
      dive();
    } catch (overflow) {
      try {
        gistr.summarize(html, { inputFormat: "html" });
      } catch (error) {
        if (error instanceof gistr.InputError) trapped = error;
        else throw overflow;
      }
    }
  };
  dive();
  assert.ok(trapped?.cause instanceof RangeError);
  works();
});
