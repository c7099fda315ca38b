import type { Operation } from "../operation.ts";

/** The detail is the member's index. Its data is the struct's type tree, laid out for the address 0. */
export const FIELD: Operation<number> = {
  name: "field",
  nulls: "decides",
  run: ({ kernels, to, inputs: [from], data, detail, rows }) =>
    kernels.membersOfStructs(to.values, to.validity, to.form, from.values, from.validity, data, detail, rows),
};

/** Its data is the map's type tree, and then the key as it is encoded in a map. */
export const MAP_VALUE: Operation<{ readonly keyOffset: number; readonly keyBytes: number }> = {
  name: "mapValue",
  nulls: "decides",
  run: ({ kernels, to, inputs: [from], data, detail: { keyOffset, keyBytes }, rows }) =>
    kernels.valuesOfMaps(
      to.values,
      to.validity,
      to.form,
      from.values,
      from.validity,
      data,
      data + keyOffset,
      keyBytes,
      rows,
    ),
};

export const ITEM_COUNT: Operation = {
  name: "itemCount",
  run: ({ kernels, to, inputs: [list], rows }) => kernels.itemCounts(to.values, list.values, rows),
};

/** Its data is a tree of both types, and then the origins of its nodes: see kernels/vectors/reshape.ts. */
export const RESHAPE: Operation<{ readonly originsOffset: number; readonly isKey: boolean }> = {
  name: "reshape",
  run: ({ kernels, state, to, inputs: [from], data, detail: { originsOffset, isKey }, rows }) =>
    kernels.reshapeNested(state, to.values, from.values, data, data + originsOffset, isKey, rows),
};

export const NESTED = [FIELD, MAP_VALUE, ITEM_COUNT, RESHAPE];
