import { countLineEnds, type Inferred, ShapeReader, wholeWords } from "../../../formats/json/infer.ts";
import { RowShape } from "../../../formats/json/shape.ts";
import { errorAtLine, UndecodableText } from "../../../formats/text/errors.ts";
import { JSON_LINES } from "../../../kernels/layout/json.ts";
import { KiB } from "../../../memory/sizes.ts";
import { Pace } from "../../../runtime/turns.ts";
import type { TextHead } from "../text/text-stream.ts";
import { siftHead } from "./bad-rows.ts";
import { Inference } from "./inference.ts";
import type { JsonInput } from "./json-input.ts";
import { FIRST_ROWS_BYTES } from "./json-input.ts";

/** The same whatever the limit, so that the types are too. */
const SAMPLE_BYTES = 256 * KiB;
/** Code that runs for the first time takes a few milliseconds over this much. */
const STRETCH_BYTES = 16 * KiB;

function wholeLines(text: Buffer): Buffer {
  return text.subarray(0, Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1);
}

/** Gives the event loop its turns between stretches of rows. */
async function inferHead(
  { text: head, isWhole }: TextHead,
  shape: RowShape,
  { input: { label }, firstLine: line, skippedBytes: position, layout, check }: JsonInput,
  given: ReadonlySet<string>,
): Promise<Inferred> {
  const all = isWhole ? head : layout === JSON_LINES ? wholeLines(head) : wholeWords(head);
  const { text, isFirst } = check ? siftHead(all, layout, check, isWhole) : { text: all, isFirst: true };
  const reader = new ShapeReader(
    text,
    { label, line, position, layout, given, isFirst, isLast: isWhole },
    shape,
  );
  const pace = new Pace();
  for (let done = 0; ; await pace.giveTurnIfOwed()) {
    const { rows, bytes, error, isCut } = reader.read(done + STRETCH_BYTES);
    if (isCut || bytes === text.length) return { rows, bytes };
    if (error) return { rows, bytes, error };
    done = bytes;
  }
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
    const { rows, error } = await inferHead(head, seen, input, given);
    inference.add(index, seen);
    inference.rows += rows;
    bytesLeft -= text.length;
    if (inference.rows === 0 && error && !(input.check && input.layout === JSON_LINES)) throw error;
    if (inference.rows === 0 && failure) {
      const { thrown } = failure;
      throw thrown instanceof UndecodableText
        ? errorAtLine(label, input.firstLine + countLineEnds(text.toString("latin1")), thrown.message)
        : thrown;
    }
    if (error || !isWhole) return inference;
  }
  inference.rows = Infinity;
  return inference;
}

/** Whether each input has all these keys near its start. Then no key in another case can stand for one. */
export async function allBeginWith(inputs: readonly JsonInput[], keys: readonly string[]): Promise<boolean> {
  for (const input of keys.length > 0 ? inputs : []) {
    const head = await input.head(FIRST_ROWS_BYTES);
    const seen = new RowShape();
    const { rows } = await inferHead(head, seen, input, new Set());
    const isEmpty = head.isWhole && rows === 0;
    if (!isEmpty && !keys.every((key) => seen.columns.has(key))) return false;
  }
  return true;
}
