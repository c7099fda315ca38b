// Types do not bind JavaScript callers, and a misspelt option that is ignored can cost them the limit.

import { fileURLToPath } from "node:url";
import { inspect } from "node:util";
import { parseType } from "../../columns/type-names.ts";
import type { DataType } from "../../columns/types.ts";
import { suggestName } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { hideSecrets, isWebAddress } from "../../io/addresses.ts";

export function invalid(what: string, expected: string, value: unknown): SpillwayError {
  return new SpillwayError(
    "INVALID_QUERY",
    `${what} must be ${expected}, not ${inspect(typeof value === "string" ? hideSecrets(value) : value, { depth: 0, maxStringLength: 80, breakLength: Infinity })}.`,
  );
}

export function checkObject(what: string, value: unknown): asserts value is object {
  if (typeof value !== "object" || value === null || Array.isArray(value))
    throw invalid(what, "an object", value);
}

export function checkOptions(owner: string, options: unknown, known: readonly string[]): void {
  checkObject(`The options of ${owner}`, options);
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined || known.includes(name)) continue;
    throw new SpillwayError("INVALID_QUERY", `${owner} has no option "${name}".${suggestName(name, known)}`);
  }
}

/** An option that is left out passes. */
export function checkChoice(what: string, value: unknown, choices: readonly unknown[]): void {
  if (value === undefined || choices.includes(value)) return;
  const listed = new Intl.ListFormat("en", { type: "disjunction" }).format(
    choices.map((choice) => JSON.stringify(choice)),
  );
  throw invalid(what, listed, value);
}

export function checkCount(what: string, value: unknown): void {
  if (!Number.isSafeInteger(value) || (value as number) < 0)
    throw invalid(what, "a whole number, 0 or more", value);
}

export function checkColumnName(what: string, value: unknown): asserts value is string {
  if (typeof value !== "string") throw invalid(what, "a column's name", value);
  checkText(what, value);
}

/** Half of a surrogate pair has no UTF-8, and would silently become U+FFFD. */
export function checkText(what: string, value: unknown): asserts value is string {
  if (typeof value !== "string") throw invalid(what, "a string", value);
  if (!value.isWellFormed()) throw invalid(what, "Unicode text without a lone surrogate", value);
}

export function toType(what: string, name: unknown): DataType {
  if (typeof name !== "string") throw invalid(what, 'a name such as "string"', name);
  return parseType(name);
}

export function toPath(what: string, value: unknown): string {
  if (value instanceof URL && value.protocol === "file:") return fileURLToPath(value);
  if (typeof value !== "string" || value === "") throw invalid(what, "a file's path", value);
  return value;
}

/** A path, or an address. The path of an s3: URL is decoded, since a string gives its key as it is. */
export function toLocation(what: string, value: unknown): string {
  if (!(value instanceof URL) || value.protocol === "file:") return toPath(what, value);
  if (value.protocol === "s3:") return `s3://${value.host}${decodeURIComponent(value.pathname)}`;
  if (isWebAddress(value.href)) return value.href;
  throw invalid(`${what}, as a URL,`, "file:, http:, https: or s3:", value.protocol);
}

export function checkResultColumns(verb: string, names: readonly unknown[]): void {
  if (names.length === 0) throw new SpillwayError("INVALID_QUERY", `${verb}() would leave no columns.`);
  const seen = new Set<string>();
  for (const name of names) {
    checkColumnName(`Each column in ${verb}()`, name);
    if (seen.has(name))
      throw new SpillwayError("INVALID_QUERY", `${verb}() would give two columns "${name}".`);
    seen.add(name);
  }
}
