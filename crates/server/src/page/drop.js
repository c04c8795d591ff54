// Takes files from the picker, and files and folders that are dropped anywhere on the page.

import { byId } from "./dom.js";

/** @typedef {{ name: string, file: Promise<File> | File }} Offered */

/**
 * Yields the files under `entry`, without hidden ones.
 * @param {FileSystemEntry} entry
 * @returns {AsyncGenerator<Offered>}
 */
async function* walk(entry) {
  if (entry.isFile) {
    const file = new Promise((resolve, reject) => /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject));
    yield { name: entry.fullPath.slice(1), file };
    return;
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  /** @returns {Promise<FileSystemEntry[]>} */
  const nextBatch = () => new Promise((resolve) => reader.readEntries(resolve, () => resolve([])));
  const children = [];
  for (let batch = await nextBatch(); batch.length; batch = await nextBatch()) children.push(...batch);
  for (const child of children.sort((a, b) => a.name.localeCompare(b.name))) {
    if (!child.name.startsWith(".")) yield* walk(child);
  }
}

/**
 * @param {(File | FileSystemEntry)[]} items
 * @returns {AsyncGenerator<Offered>}
 */
async function* flatten(items) {
  for (const item of items) {
    if (item instanceof File) yield { name: item.name, file: item };
    else yield* walk(item);
  }
}

/** @param {(files: AsyncIterable<Offered>) => void} take */
export function onFiles(take) {
  const picker = byId("picker", HTMLInputElement);
  byId("choose", HTMLButtonElement).addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    take(flatten([...(picker.files ?? [])]));
    picker.value = "";
  });
  for (const type of /** @type {const} */ (["dragenter", "dragover", "dragleave", "drop"])) {
    window.addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dropping", type === "dragleave" ? event.relatedTarget !== null : type !== "drop");
      if (type !== "drop") return;
      // The items can be read only during the event.
      const items = [...event.dataTransfer.items].flatMap((item) => {
        const entry = item.webkitGetAsEntry();
        return (entry?.isDirectory ? entry : item.getAsFile()) ?? [];
      });
      take(flatten(items));
    });
  }
}
