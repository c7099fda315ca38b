import { UUID_BYTES } from "../../columns/arrow-layout.ts";
import { detailOf, KINDS, nodesOf, storeTypeTree, typeTreeBytes } from "../../columns/type-tree.ts";
import { type DataType, isNested } from "../../columns/types.ts";
import { readFloat32 } from "../../formats/text/floats.ts";
import { powersOfTen } from "../../formats/text/write/powers-of-ten.ts";
import { readValue } from "../evaluate/values.ts";
import type { Expression } from "../expression.ts";
import { callOf, defineOperation, type Invocation } from "../operation.ts";
import { boundsData, isExactNumber, isNumber, STRING } from "../types/exact-types.ts";
import { widen } from "../types/widen.ts";

function kindAndDetail(type: DataType): [kind: number, detail: number] {
  return [KINDS[type.kind], type.kind === "float" ? type.bits : detailOf(type)];
}

/** The rare floats that take arithmetic on long numbers, as in the readers of files. */
function decideFloats({
  machine,
  kernels,
  state,
  to,
  inputs: [from],
  detail,
  spare,
  rows,
}: Invocation<DataType>): void {
  const read = detail.kind === "float" && detail.bits === 32 ? readFloat32 : Number;
  const undecided = machine.bytes(spare, rows);
  for (let row = undecided.indexOf(1); row >= 0; row = undecided.indexOf(1, row + 1)) {
    const value = read(
      String(readValue(machine, from, row))
        .trim()
        .replaceAll("_", ""),
    );
    machine.view.setFloat64(to.values + row * to.width, value, true);
    if (!Number.isFinite(value)) kernels.markOverflow(state, row);
  }
}

/** The detail is the type of the result, and any data its bounds. */
export const PARSE = defineOperation<DataType>({
  name: "parse",
  usesHeap: true,
  run(invocation) {
    const { kernels, state, to, inputs, detail, spare, data, rows } = invocation;
    const { values, validity } = inputs[0];
    if (
      kernels.parseSpans(state, to.values, to.width, values, validity, ...kindAndDetail(detail), spare, rows)
    )
      decideFloats(invocation);
    if (data !== 0) kernels.checkBounds(state, to.values, to.width, data, rows);
  },
});

export const PARSE_UUID = defineOperation({
  name: "parseUuid",
  run: ({ kernels, state, to, inputs: [from], rows }) =>
    kernels.parseUuidSpans(state, to.values, from.values, rows),
});

/** The detail is the type of the input. For a float, the data is the powers of ten. */
const PRINT = defineOperation<DataType>({
  name: "print",
  run({ kernels, state, to, inputs: [{ values, width, validity }], detail, data, rows }) {
    const isZoned = detail.kind === "timestamp" && Boolean(detail.timezone);
    kernels.printToSpans(
      state,
      to.values,
      values,
      width,
      validity,
      ...kindAndDetail(detail),
      isZoned,
      data,
      rows,
    );
  },
});

/** The same for the types that kernels know by a tree. */
const PRINT_BY_TREE = defineOperation<DataType>({
  name: "printByTree",
  run({ machine, kernels, state, to, inputs: [from], detail, data, rows }) {
    const root = { name: "", type: detail };
    const tree = kernels.takeFromHeap(state, typeTreeBytes(root)) >>> 0;
    if (tree === 0) return;
    storeTypeTree(machine, root, tree);
    kernels.printTreeToSpans(state, to.values, from.values, from.validity, tree, data, rows);
  },
});

/** Gives the same bytes, which must be UTF-8 unless they must have a length. */
export const CHECK_BYTES = defineOperation<{ readonly length?: number }>({
  name: "checkBytes",
  run({ kernels, state, to, inputs: [from], detail: { length = 0 }, rows }) {
    kernels.copyBytes(to.values, from.values, rows * to.width);
    kernels.checkSpans(state, to.values, length, rows);
  },
});

function needsTree(type: DataType): boolean {
  return isNested(type) || type.kind === "wideDecimal";
}

/**
 * Every value has a text. A float has the shortest that reads back the same, as in a CSV file. A timestamp is
 * as in "2026-03-04 05:06:07.5", with "+00" if it has a zone. A nested value is JSON. Binary must be UTF-8.
 */
function toText(input: Expression): Expression {
  const { type } = input;
  if (type.kind === "binary") return callOf(CHECK_BYTES, STRING, [input], { detail: {}, mayFail: true });
  const hasFloats = nodesOf({ name: "", type }).some((node) => node.type.kind === "float");
  const particulars = { detail: type, data: hasFloats ? powersOfTen() : undefined, template: "$0" };
  return callOf(needsTree(type) ? PRINT_BY_TREE : PRINT, STRING, [input], particulars);
}

/**
 * Spaces around the text do not count. A number may have a sign, an exponent and underscores between digits,
 * and is rounded to its type; an integer may also be "0x1F" or "0b101", and a float "NaN" or "inf". A bool is
 * true, t, yes, y or 1, or their opposites. Dates and times are spelt as in a CSV file, or more loosely. An offset moves a
 * timestamp to UTC, and a date is the one that is written. A duration is as in "-100:30:00.25".
 */
function fromText(input: Expression, type: DataType): Expression | undefined {
  if (type.kind === "uuid") return callOf(PARSE_UUID, type, [input], { mayFail: true });
  if (needsTree(type) || type.kind === "null") return undefined;
  const data = isExactNumber(type) ? boundsData(type) : undefined;
  return callOf(PARSE, type, [input], { detail: type, data, mayFail: true });
}

/** To and from strings and bytes. A string's bytes are its UTF-8, and a UUID's are 16. */
export function castText(input: Expression, type: DataType): Expression | undefined {
  const from = input.type;
  if (type.kind === "string") return toText(input);
  if (type.kind === "binary")
    return from.kind === "string" || from.kind === "uuid" ? widen(input, type) : undefined;
  if (from.kind === "binary" && type.kind === "uuid")
    return callOf(CHECK_BYTES, type, [input], { detail: { length: UUID_BYTES }, mayFail: true });
  if (from.kind === "wideDecimal" && isNumber(type)) return fromText(toText(input), type);
  return from.kind === "string" ? fromText(input, type) : undefined;
}
