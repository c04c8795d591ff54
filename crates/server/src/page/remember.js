/**
 * Restores the fields' values after a reload. They are kept for this tab only, and go when it is closed.
 * @param {(HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement)[]} fields
 */
export function remember(fields) {
  try {
    for (const field of fields) {
      const value = sessionStorage.getItem(field.id) ?? field.value;
      field.value = value;
      // The server has yet to list the methods.
      if (field instanceof HTMLSelectElement && field.value !== value) field.add(new Option(value, value, false, true));
    }
  } catch {
    // The browser's settings forbid storage.
    return;
  }
  window.addEventListener("pagehide", () => {
    for (const field of fields) {
      // So that a text too long to be stored is not replaced by an older one.
      sessionStorage.removeItem(field.id);
      try {
        sessionStorage.setItem(field.id, field.value);
      } catch {
        // It is over the browser's quota.
      }
    }
  });
}
