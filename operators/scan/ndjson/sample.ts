import { type Inferred, inferLines } from "../../../formats/json/infer.ts";
import { RowShape } from "../../../formats/json/shape.ts";
import { errorAtLine, UndecodableText } from "../../../formats/text/errors.ts";
import { KiB } from "../../../memory/sizes.ts";
import { Pace } from "../../../runtime/turns.ts";
import type { TextInput } from "../text/inputs.ts";

/** The same whatever the limit, so that the types are too. */
const SAMPLE_BYTES = 256 * KiB;
/** Code that runs for the first time takes a few milliseconds over this much. */
const STRETCH_BYTES = 16 * KiB;

/** The shape of the first rows of the inputs. */
export interface Inference {
  readonly shape: RowShape;
  /** How many rows it holds for; `Infinity` for all. */
  readonly rows: number;
}

function wholeLines(text: Buffer): Buffer {
  return text.subarray(0, Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1);
}

/** That is plain from its start, and its one line may be far longer than any head. */
function isArray(text: Buffer): boolean {
  return /^\s*\[/.test(text.toString("latin1", 0, KiB));
}

function lineAfter(text: Buffer): number {
  return text.toString("latin1").split(/\r\n?|\n/).length;
}

/** As `inferLines`, in stretches of whole lines. */
async function inferPaced(text: Buffer, shape: RowShape, given: ReadonlySet<string>): Promise<Inferred> {
  const pace = new Pace();
  let [rows, bytes] = [0, 0];
  while (bytes < text.length) {
    const end = text.indexOf("\n", bytes + STRETCH_BYTES) + 1 || text.length;
    const found = inferLines(text.subarray(bytes, end), shape, given);
    rows += found.rows;
    bytes += found.bytes;
    if (found.problem) return { rows, bytes, problem: found.problem };
    await pace.giveTurnIfOwed();
  }
  return { rows, bytes };
}

/** Stops at the first fault, which is left for a scan that gets that far unless no row comes before it. */
export async function sampleInputs(
  inputs: readonly TextInput[],
  given: ReadonlySet<string>,
): Promise<Inference> {
  const shape = new RowShape();
  let rows = 0;
  let bytesLeft = SAMPLE_BYTES;
  for (const input of inputs) {
    if (bytesLeft <= 0) return { shape, rows };
    const { text, isWhole, failure } = await input.head(bytesLeft);
    const { bytes, problem, ...read } = await inferPaced(
      isWhole || isArray(text) ? text : wholeLines(text),
      shape,
      given,
    );
    rows += read.rows;
    bytesLeft -= text.length;
    if (rows === 0 && problem) throw errorAtLine(input.label, lineAfter(text.subarray(0, bytes)), problem);
    if (rows === 0 && failure) {
      const { thrown } = failure;
      throw thrown instanceof UndecodableText
        ? errorAtLine(input.label, lineAfter(text), thrown.message)
        : thrown;
    }
    if (problem || !isWhole) return { shape, rows };
  }
  return { shape, rows: Infinity };
}
