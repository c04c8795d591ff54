/**
 * Makes `button` copy what `getText` gives, and say whether that worked.
 * @param {HTMLButtonElement} button
 * @param {() => Promise<string>} getText
 */
export function copyOnClick(button, getText) {
  button.addEventListener("click", async () => {
    button.textContent = "Copy";
    button.textContent = await writeToClipboard(getText()).then(
      () => "Copied",
      () => "Not copied",
    );
  });
}

/** @param {Promise<string>} pending */
async function writeToClipboard(pending) {
  if (navigator.clipboard?.write) {
    // Safari allows a copy only if it starts within the click, so the text is handed over as a promise.
    const blob = pending.then((text) => new Blob([text], { type: "text/plain" }));
    return navigator.clipboard.write([new ClipboardItem({ "text/plain": blob })]);
  }
  // The Clipboard API is missing over plain HTTP from another machine.
  const text = await pending;
  /** @param {ClipboardEvent} event */
  const fill = (event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  if (!isCopied) throw new Error("the browser refused to copy");
}
