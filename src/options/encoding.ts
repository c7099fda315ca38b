import type { TextEncoding } from "../../formats/text/decode.ts";
import { invalid } from "./check.ts";

export interface EncodingOptions {
  /** Any label of `TextDecoder`, such as `"windows-1252"`. By default UTF-8. A byte-order mark overrules it. */
  readonly encoding?: string;
}

export function textEncoding(label: unknown): TextEncoding | undefined {
  if (label === undefined) return undefined;
  try {
    // `Buffer` has a spelling of its own, which is no label.
    return new TextDecoder(label === "utf16le" ? "utf-16le" : String(label)).encoding;
  } catch {
    throw invalid(
      "encoding",
      'a label of TextDecoder, such as "windows-1252", "shift_jis" or "utf-16le"',
      label,
    );
  }
}
