import { SpillwayError } from "../../errors/spillway-error.ts";

/** By their names in lower case. No message shows a value, which may be a secret. */
export function toHeaders(given: unknown): Record<string, string> {
  const refuse = (problem: string): SpillwayError => new SpillwayError("INVALID_QUERY", `${problem}.`);
  if (typeof given !== "object" || given === null)
    throw refuse("headers must be an object of names and values");
  const { validateHeaderName, validateHeaderValue } = process.getBuiltinModule("node:http");
  const entries =
    Symbol.iterator in given ? [...(given as Iterable<[string, unknown]>)] : Object.entries(given);
  const checked = entries.map(([name, value], index) => {
    try {
      validateHeaderName(name);
      validateHeaderValue(name, value);
    } catch {
      throw refuse(`Header ${index + 1} of headers has no value, or a character that HTTP does not allow`);
    }
    return [name.toLowerCase(), String(value)];
  });
  return Object.fromEntries(checked);
}
