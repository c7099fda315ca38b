import type { Filled } from "../../../formats/text/chunk.ts";
import type { TextEncoding } from "../../../formats/text/decode.ts";
import { REQUESTS_AT_ONCE } from "../../../io/store.ts";
import type { Extent } from "../../../memory/free-list.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import type { OperatorContext } from "../../operator.ts";
import type { InputFiles } from "../source.ts";
import { callerInput } from "./caller-input.ts";
import { fileInput } from "./file-input.ts";
import type { PlainFile } from "./plain-file.ts";
import { type HasRows, hasTwoLines, type TextHead } from "./text-stream.ts";

export type TextOrigin = InputFiles | { readonly data: unknown };

/** One input's text, as valid UTF-8, on its way into the pool. One call at a time. */
export interface TextFeed {
  /** Set if tasks can read it themselves. They turn to `fill` for the rest once its bytes are in doubt. */
  readonly file?: PlainFile | undefined;
  /**
   * Never waits long for the caller or a server, so that the target can soon be given back.
   * @param position after the first time, within or just after the text that it last gave
   */
  fill(position: number, target: Extent): Promise<Filled>;
  /** After "late", waits until more has arrived. */
  arrival(): Promise<void>;
  /** After "failure", what was thrown. */
  failure(): unknown;
  close(): Promise<void>;
}

/** A file, or the caller's chunks. Compression and encoding do not show. */
export interface TextInput {
  readonly label: string;
  /** Whether `open` may be called again, and a query may start over. */
  readonly isRepeatable: boolean;
  readonly estimatedBytes: number | undefined;
  /** Of a file: how far into it the latest `open` has come, from 0 to 1. */
  fractionRead?(): number;
  /** About `bytes` of a file. The head of the caller's chunks has a size of its own. */
  head(bytes: number): Promise<TextHead>;
  /** From the first byte. `reached` tells how far into its text the scan has come. */
  open(context: OperatorContext, reached: () => number): Promise<TextFeed>;
}

export async function openTextInputs(
  scope: TaskScope,
  origin: TextOrigin,
  encoding: TextEncoding | undefined,
  hasRows: HasRows = hasTwoLines,
): Promise<TextInput[]> {
  if ("data" in origin) return [await callerInput(scope, origin.data, encoding, hasRows)];
  const { store, paths } = origin;
  const inputs: TextInput[] = [];
  const files = { scope, store, encoding, hasRows };
  while (inputs.length < paths.length) {
    const some = paths.slice(inputs.length, inputs.length + REQUESTS_AT_ONCE);
    // The error is that of the first in order.
    for (const opened of await Promise.allSettled(some.map((path) => fileInput(files, path)))) {
      if (opened.status === "rejected") throw opened.reason;
      inputs.push(opened.value);
    }
  }
  return inputs;
}
