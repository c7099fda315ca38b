import { detailOf, KINDS, storeTypeTree, typeTreeBytes } from "../../columns/type-tree.ts";
import type { DataType } from "../../columns/types.ts";
import { readFloat32 } from "../../formats/text/floats.ts";
import { readValue } from "../evaluate/values.ts";
import type { Invocation, Operation } from "../operation.ts";
import { WIDE_BYTES } from "../types/exact-types.ts";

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
export const PARSE: Operation<DataType> = {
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
};

export const PARSE_UUID: Operation = {
  name: "parseUuid",
  run: ({ kernels, state, to, inputs: [from], rows }) =>
    kernels.parseUuidSpans(state, to.values, from.values, rows),
};

/** The detail is the type of the input. For a float, the data is the powers of ten. */
export const PRINT: Operation<DataType> = {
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
};

/** The same for the types that kernels know by a tree. */
export const PRINT_BY_TREE: Operation<DataType> = {
  name: "printByTree",
  run({ machine, kernels, state, to, inputs: [from], detail, data, rows }) {
    const root = { name: "", type: detail };
    const tree = kernels.takeFromHeap(state, typeTreeBytes(root)) >>> 0;
    if (tree === 0) return;
    storeTypeTree(machine, root, tree);
    kernels.printTreeToSpans(state, to.values, from.values, from.validity, tree, data, rows);
  },
};

/** Its data is the bounds of the result, and then the powers of ten. */
export const FLOAT_TO_DECIMAL: Operation<{ readonly isSingle: boolean; readonly scale: number }> = {
  name: "floatToDecimal",
  usesHeap: true,
  run({ kernels, state, to, inputs: [from], detail: { isSingle, scale }, data, rows }) {
    const powers = data + 2 * WIDE_BYTES;
    kernels.floatsToDecimals(state, to.values, to.width, from.values, isSingle, scale, powers, rows);
    kernels.checkBounds(state, to.values, to.width, data, rows);
  },
};
