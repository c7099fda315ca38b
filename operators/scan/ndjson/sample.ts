import { countLineEnds, type Inferred, inferLines } from "../../../formats/json/infer.ts";
import { RowShape } from "../../../formats/json/shape.ts";
import { errorAtLine, UndecodableText } from "../../../formats/text/errors.ts";
import { KiB } from "../../../memory/sizes.ts";
import { Pace } from "../../../runtime/turns.ts";
import type { TextHead } from "../text/text-stream.ts";
import { Inference } from "./inference.ts";
import type { JsonInput } from "./json-input.ts";

/** The same whatever the limit, so that the types are too. */
const SAMPLE_BYTES = 256 * KiB;
/** Enough for the keys that most lines have. */
const KEYS_BYTES = 4 * KiB;
/** Code that runs for the first time takes a few milliseconds over this much. */
const STRETCH_BYTES = 16 * KiB;

function wholeLines(text: Buffer): Buffer {
  return text.subarray(0, Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1);
}

/** That is plain from its start, and its one line may be far longer than any head. */
function isArray(text: Buffer): boolean {
  return /^\s*\[/.test(text.toString("latin1", 0, KiB));
}

function lineEndsIn(text: Buffer): number {
  return countLineEnds(text.toString("latin1"));
}

/** As `inferLines`, in stretches of whole lines. */
async function inferHead(
  head: TextHead,
  shape: RowShape,
  { input: { label }, firstLine }: JsonInput,
  given: ReadonlySet<string>,
): Promise<Inferred> {
  const text = head.isWhole || isArray(head.text) ? head.text : wholeLines(head.text);
  const pace = new Pace();
  let [rows, bytes, line] = [0, 0, firstLine];
  while (bytes < text.length) {
    const stretch = text.subarray(bytes, text.indexOf("\n", bytes + STRETCH_BYTES) + 1 || text.length);
    const found = inferLines(stretch, shape, { label, line, given });
    rows += found.rows;
    bytes += found.bytes;
    if (found.problem) return { rows, bytes, problem: found.problem };
    line += lineEndsIn(stretch);
    await pace.giveTurnIfOwed();
  }
  return { rows, bytes };
}

/** With several inputs, a name in `schema` is one more that their keys may match. */
export function newInference(inputs: readonly JsonInput[], given: ReadonlySet<string>): Inference {
  return new Inference(inputs.length > 1 ? given : []);
}

/** Stops at the first fault, which is left for a scan that gets that far unless no row comes before it. */
export async function sampleInputs(
  inputs: readonly JsonInput[],
  given: ReadonlySet<string>,
): Promise<Inference> {
  const inference = newInference(inputs, given);
  let bytesLeft = SAMPLE_BYTES;
  for (const [index, input] of inputs.entries()) {
    if (bytesLeft <= 0) return inference;
    const head = await input.head(bytesLeft);
    const { text, isWhole, failure } = head;
    const { label } = input.input;
    const seen = new RowShape();
    const { rows, bytes, problem } = await inferHead(head, seen, input, given);
    inference.add(index, seen);
    inference.rows += rows;
    bytesLeft -= text.length;
    if (inference.rows === 0 && problem)
      throw errorAtLine(label, input.firstLine + lineEndsIn(text.subarray(0, bytes)), problem);
    if (inference.rows === 0 && failure) {
      const { thrown } = failure;
      throw thrown instanceof UndecodableText
        ? errorAtLine(label, input.firstLine + lineEndsIn(text), thrown.message)
        : thrown;
    }
    if (problem || !isWhole) return inference;
  }
  inference.rows = Infinity;
  return inference;
}

/** Whether each input has all these keys near its start. Then no key in another case can stand for one. */
export async function allBeginWith(inputs: readonly JsonInput[], keys: readonly string[]): Promise<boolean> {
  for (const input of keys.length > 0 ? inputs : []) {
    const head = await input.head(KEYS_BYTES);
    const seen = new RowShape();
    const { rows } = await inferHead(head, seen, input, new Set());
    const isEmpty = head.isWhole && rows === 0;
    if (!isEmpty && !keys.every((key) => seen.columns.has(key))) return false;
  }
  return true;
}
