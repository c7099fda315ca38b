import { MAX_VALUE_BYTES } from "../../../columns/limits.ts";
import { exactTypeName } from "../../../columns/type-names.ts";
import type { DataType } from "../../../columns/types.ts";
import { formatBytes } from "../../../errors/messages.ts";
import { ShapeReader } from "../../../formats/json/infer.ts";
import { typeOfJsonNumbers } from "../../../formats/json/numbers.ts";
import { excerpt, syntaxProblem, TOO_DEEP_PROBLEM } from "../../../formats/json/problems.ts";
import { RowShape, typeOfShape } from "../../../formats/json/shape.ts";
import { SKIP_REMEDY } from "../../../formats/text/errors.ts";
import {
  BAD_SYNTAX,
  HALF_PAIR,
  JSON_OBJECTS,
  NO_ROOM,
  REPEATED_KEY,
  TOO_DEEP,
} from "../../../kernels/layout/json.ts";
import { schemaEntry } from "../inferred-columns.ts";

/** A fault, in the row that has it. */
interface RowFault {
  /** As for `syntaxProblem`. */
  readonly row: Buffer;
  readonly layout: number;
  readonly code: number;
  readonly at: number;
  readonly column: string | undefined;
  /** What a value does not fit. */
  readonly type: DataType | undefined;
}

/** For a key that has no column or field, or a value that does not fit its type. */
function misfitProblem(
  { row, at, type, column }: RowFault,
  sample: RowShape,
  given: ReadonlySet<string>,
): string {
  const shown = excerpt(row, at);
  const place = column === undefined ? "the object" : `column ${JSON.stringify(column)}`;
  const cause = `${place} has ${type ? `${shown}, which does not fit ${exactTypeName(type)}` : `the new key ${shown}`}.`;
  if (column !== undefined && given.has(column))
    return `${cause} Change the column's type in schema. ${SKIP_REMEDY}`;

  const wider = new RowShape();
  wider.merge(sample);
  const source = { label: "", line: 1, position: 0, isFirst: false, isLast: false, given, maxRows: 1 };
  new ShapeReader(row.subarray(row.indexOf("{")), { ...source, layout: JSON_OBJECTS }, wider).read();
  const name =
    column ?? [...wider.columns].find(([key, { kinds }]) => kinds !== 0 && !sample.columns.has(key))?.[0];
  if (name === undefined) return cause;
  const entry = schemaEntry(name, typeOfShape(wider.columns.get(name), typeOfJsonNumbers));
  return `${cause} The types were inferred from the first lines. Pass ${entry}.`;
}

export function problemOf(fault: RowFault, sample: RowShape, given: ReadonlySet<string>): string {
  const { row, at, layout } = fault;
  switch (fault.code) {
    case BAD_SYNTAX:
      return syntaxProblem(row, at, layout);
    case TOO_DEEP:
      return TOO_DEEP_PROBLEM;
    case REPEATED_KEY:
      return `an object has the key ${excerpt(row, at)} twice, and one value would be lost. Remove or rename one.`;
    case HALF_PAIR:
      return `${row.toString("latin1", at, at + "\\uD800".length)} is half of a surrogate pair, and so is not text. Mend it.`;
    case NO_ROOM:
      return `the row's values take more than ${formatBytes(MAX_VALUE_BYTES)}, which is the most that a row may.`;
    default:
      return misfitProblem(fault, sample, given);
  }
}
