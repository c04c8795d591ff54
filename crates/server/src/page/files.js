// The files that have been added, and their list on the page.

const MAX_FILES = 500;
/** A larger file is not copied into memory, since few servers would take it. */
const MAX_COPIED_BYTES = 64 << 20;
/** Room in a request for the options, and for the headers of each file. */
const OVERHEAD_BYTES = 400;

/** @param {number} bytes */
const inMegabytes = (bytes) => `${Number((bytes / 2 ** 20).toPrecision(3))} MB`;

/**
 * @param {File} a
 * @param {File} b
 */
async function isSameFile(a, b) {
  // One may have come with its folder.
  if (a.name.split("/").pop() !== b.name.split("/").pop() || a.size !== b.size) return false;
  if (a.size > MAX_COPIED_BYTES) return true;
  const [first, second] = await Promise.all([a, b].map(async (file) => new Uint8Array(await file.arrayBuffer())));
  return Boolean(first?.every((byte, at) => byte === second?.[at]));
}

export class FileSet {
  /** @type {Map<File, HTMLButtonElement>} */
  #buttons = new Map();
  /** @type {string[]} */
  #notes = [];
  /** @type {File[]} */
  #tooLarge = [];
  #adding = Promise.resolve();
  #list;
  #onChange;

  /**
   * @param {HTMLUListElement} list
   * @param {() => void} onChange
   */
  constructor(list, onChange) {
    this.#list = list;
    this.#onChange = onChange;
  }

  /** @param {AsyncIterable<import("./drop.js").Offered>} offered */
  add(offered) {
    // One batch at a time, so that two drops of one file cannot both find it new.
    this.#adding = this.#adding.then(() => this.#addAll(offered)).finally(this.#onChange);
  }

  /**
   * Returns `first` and the files that fit in one request with it, and what to tell the user of the others.
   * @param {number} maxBytes
   * @param {File[]} first
   */
  within(maxBytes, first) {
    let room = maxBytes - OVERHEAD_BYTES * 4;
    const [sent, notes] = [/** @type {File[]} */ ([]), [...this.#notes]];
    this.#tooLarge = [];
    for (const file of [...first, ...this.#buttons.keys()]) {
      const size = file.size + OVERHEAD_BYTES + file.name.length * 3;
      if (size <= room) {
        sent.push(file);
        room -= size;
      } else {
        const limit = `this server takes ${inMegabytes(maxBytes)} at a time`;
        notes.push(`Skipped ${file.name}: it has ${inMegabytes(file.size)}, and ${limit}.`);
        this.#tooLarge.push(file);
      }
    }
    return { sent, notes };
  }

  /** @param {File[]} unreadable */
  markSkipped(unreadable) {
    const skipped = new Set([...unreadable, ...this.#tooLarge]);
    for (const [file, button] of this.#buttons) button.classList.toggle("skipped", skipped.has(file));
  }

  /** @param {AsyncIterable<import("./drop.js").Offered>} offered */
  async #addAll(offered) {
    this.#notes = [];
    let isEmpty = true;
    for await (const { name, file } of offered) {
      isEmpty = false;
      if (this.#buttons.size >= MAX_FILES) {
        this.#notes.push(`The page takes ${MAX_FILES} files, so ${name} and those after it were not added.`);
        return;
      }
      await this.#addOne(name, file).catch(() => this.#notes.push(`Skipped ${name}: it cannot be opened.`));
    }
    if (isEmpty) this.#notes.push("That folder has no files.");
  }

  /**
   * @param {string} name
   * @param {Promise<File> | File} pending
   */
  async #addOne(name, pending) {
    const original = await pending;
    // A copy, because a browser refuses to send a file that has since changed on disk.
    const file = new File([original.size > MAX_COPIED_BYTES ? original : await original.arrayBuffer()], name);
    for (const other of this.#buttons.keys()) {
      if (await isSameFile(file, other)) return;
    }
    const [item, button] = [document.createElement("li"), document.createElement("button")];
    Object.assign(button, { type: "button", textContent: `${name} ×`, ariaLabel: `Remove ${name}` });
    button.addEventListener("click", () => {
      item.remove();
      this.#buttons.delete(file);
      this.#notes = [];
      this.#onChange();
    });
    item.append(button);
    this.#list.append(item);
    this.#buttons.set(file, button);
  }
}
