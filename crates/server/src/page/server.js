// The requests that the page makes.

import { byId } from "./dom.js";

/**
 * @typedef {{ name: string, about: string, units: string[], needs_reference: boolean }} Method
 * @typedef {{ methods: Method[], max_body: number }} Settings
 * @typedef {{ words: number, sentences: number, chars: number, tokens?: number }} Counts
 * @typedef {{ html: string, input: Counts, output: Counts, notes: string[], skipped: number[] }} View
 */

/**
 * @param {string} path
 * @param {RequestInit} [init]
 */
async function call(path, init) {
  const token = byId("token", HTMLInputElement).value.trim();
  // A header cannot hold other characters, and no token has them.
  const headers = /^[ -~]+$/.test(token) ? { Authorization: `Bearer ${token}` } : new Headers();
  const response = await fetch(path, { ...init, headers }).catch(() => {
    throw new Error("The server cannot be reached. Is gistr serve still running?");
  });
  if (response.status === 401) {
    byId("access", HTMLElement).hidden = false;
    throw new Error("This server needs its access token. Enter it above.");
  }
  const result = await response.json().catch(() => undefined);
  if (response.ok && result) return result;
  const cause = result?.error ?? `the server answered with status ${response.status}`;
  throw new Error(`${cause[0].toUpperCase()}${cause.slice(1)}.`);
}

/** @returns {Promise<Settings>} */
export function getSettings() {
  return call("page/settings");
}

/**
 * @param {File[]} files
 * @param {Record<string, string>} options
 * @returns {Promise<View>}
 */
export function getView(files, options) {
  const body = new FormData();
  for (const file of files) body.append("file", file);
  for (const [key, value] of Object.entries(options)) body.append(key, value);
  return call("page/view", { method: "POST", body });
}
