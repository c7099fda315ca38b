import { defineOperation } from "../operation.ts";

/** Its data is a tree of both types, and then the origins of its nodes: see kernels/vectors/reshape.ts. */
export const RESHAPE = defineOperation<{ readonly originsOffset: number; readonly isKey: boolean }>({
  name: "reshape",
  run: ({ kernels, state, to, inputs: [from], data, detail: { originsOffset, isKey }, rows }) =>
    kernels.reshapeNested(state, to.values, from.values, data, data + originsOffset, isKey, rows),
});
