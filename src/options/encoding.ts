import type { TextEncoding } from "../../formats/text/decode.ts";
import { checkChoice } from "./check.ts";

export interface EncodingOptions {
  /** By default it is detected. A byte-order mark overrules it. */
  readonly encoding?: TextEncoding | "utf8" | "utf-16" | "utf16le" | "latin1";
}

/** By their names without dashes. As on the web, Latin-1 means Windows-1252. */
const ENCODINGS = new Map<string, TextEncoding>([
  ["utf8", "utf-8"],
  ["utf16", "utf-16le"],
  ["utf16le", "utf-16le"],
  ["utf16be", "utf-16be"],
  ["windows1252", "windows-1252"],
  ["cp1252", "windows-1252"],
  ["latin1", "windows-1252"],
  ["iso88591", "windows-1252"],
]);

export function textEncoding(name: unknown): TextEncoding | undefined {
  if (name === undefined) return undefined;
  const encoding = ENCODINGS.get(String(name).toLowerCase().replaceAll("-", ""));
  if (encoding === undefined) checkChoice("encoding", name, [...new Set(ENCODINGS.values())]);
  return encoding;
}
