/** @import { ErrorKind } from "./index.js" */

export class GistrError extends Error {
  /** @type {ErrorKind} */
  kind = "internal";
  /** @override */
  name = "GistrError";

  /**
   * @param {string} message
   * @param {ErrorOptions & { options?: string[] }} [details]
   */
  constructor(message, details) {
    super(message, details);
    this.options = details?.options ?? [];
  }
}

export class UsageError extends GistrError {
  /** @override @type {ErrorKind} */
  kind = "usage";
  /** @override */
  name = "UsageError";
}

export class InputError extends GistrError {
  /** @override @type {ErrorKind} */
  kind = "input";
  /** @override */
  name = "InputError";
}

export class BudgetError extends GistrError {
  /** @override @type {ErrorKind} */
  kind = "budget";
  /** @override */
  name = "BudgetError";
}

export class TooLongError extends GistrError {
  /** @override @type {ErrorKind} */
  kind = "too_long";
  /** @override */
  name = "TooLongError";
}

export class ModelError extends GistrError {
  /** @override @type {ErrorKind} */
  kind = "model";
  /** @override */
  name = "ModelError";
}
