import type { TextEncoding } from "../../../formats/text/decode.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import type { OperatorContext } from "../../operator.ts";
import type { InputFiles } from "../source.ts";
import { callerInput } from "./caller-input.ts";
import { fileInput } from "./file-input.ts";
import type { TextFeed } from "./row-cutter.ts";
import type { TextHead } from "./text-stream.ts";

export type TextOrigin = InputFiles | { readonly data: unknown };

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
  /** From the first byte. */
  open(context: OperatorContext): Promise<TextFeed>;
}

export async function openTextInputs(
  scope: TaskScope,
  origin: TextOrigin,
  encoding: TextEncoding | undefined,
): Promise<TextInput[]> {
  if ("data" in origin) return [await callerInput(scope, origin.data, encoding)];
  const inputs: TextInput[] = [];
  for (const path of origin.paths) inputs.push(await fileInput(scope, path, encoding));
  return inputs;
}
