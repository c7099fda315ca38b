// Making lists and structs, and taking one part of them. All else about them is in the nested family.

import type { DataType, Member } from "../../columns/types.ts";
import { isJson, isNested, storageOf, widthOf } from "../../columns/types.ts";
import { suggestName } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { PRESENT } from "../../kernels/layout/batch.ts";
import { describe, describeTyped, inTemplate } from "../describe.ts";
import { valueBytes } from "../evaluate/program.ts";
import type { Expression } from "../expression.ts";
import { family } from "../families.ts";
import { foldConstants } from "../fold.ts";
import type { Binder, ScalarFunction } from "../operation.ts";
import { callOf, defineOperation, wrongType } from "../operation.ts";
import { itemAt } from "../spark-spelling.ts";
import { unify } from "../types/coercion.ts";
import { constantAs, constantOf, literalOf } from "../types/constants.ts";
import { formOf, INT64, isExactNumber, isNumber } from "../types/exact-types.ts";
import { isRow, listOf, memberAt, rowOf, structOf } from "../types/members.ts";
import { treeOf } from "../types/nested-types.ts";
import { widen } from "../types/widen.ts";
import { constantText, wholeNumberOption } from "./inputs.ts";
import { substring } from "./text.ts";

/** Its data is the map's type tree, and then the key as it is encoded in a map. */
const MAP_VALUE = defineOperation<{ readonly keyOffset: number; readonly keyBytes: number }>({
  name: "mapValue",
  spark: ({ inputs: [{ type }], data = new Uint8Array(), detail }, { inputs: [map], constant }) => {
    if (type.kind !== "map") return undefined;
    const key = Buffer.concat([Uint8Array.of(PRESENT), data.subarray(detail.keyOffset)]);
    return `try_element_at(${map}, ${constant({ kind: "struct", members: [{ name: "k", type: type.key }] }, key)}.k)`;
  },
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
});

/** Its data is the list's type tree. */
const LIST_ITEM = defineOperation({
  name: "listItem",
  spark: itemAt("$0", "$1"),
  nulls: "adds",
  run: ({ kernels, to, inputs: [list, place], data, rows }) =>
    kernels.itemsOfLists(to.values, to.validity, to.form, list.values, data, place.values, rows),
});

/** Text may spell a key that is a number, a date or the like. */
function valueInMap(
  what: string,
  map: Expression,
  type: DataType & { kind: "map" },
  given: Expression,
): Expression {
  if (given.kind !== "constant" || ["float", "null"].includes(type.key.kind) || isNested(type.key))
    return family("nested").valueFor(what, [map, given]);
  const text = constantText(given);
  const key = constantAs(text === undefined ? given : literalOf(text), type.key)?.value;
  const isNoKey =
    given.value === null || (key === undefined && isExactNumber(type.key) && isNumber(given.type));
  if (isNoKey) return constantOf(type.value, null);
  if (key === undefined) throw wrongType(what, `a map that can have the key ${describe(given)}`, map);
  const bytes = valueBytes(key, formOf(type.key));
  const encoded =
    key instanceof Uint8Array
      ? Buffer.concat([new Uint8Array(Uint32Array.of(bytes.length).buffer), bytes])
      : bytes.subarray(0, widthOf(storageOf({ type: type.key })));
  const tree = treeOf(type);
  return callOf(MAP_VALUE, type.value, [map], {
    detail: { keyOffset: tree.length, keyBytes: encoded.length },
    data: Buffer.concat([tree, encoded]),
    template: text === undefined ? `$0[${describe(given)}]` : `$0.${inTemplate(text)}`,
  });
}

/** The member of a struct that has exactly this name, or a map's value for it. It is null where there is none. */
function field(what: string, [struct, givenName]: readonly Expression[]): Expression {
  const name = constantText(givenName);
  if (name === undefined) throw wrongType(what, "a constant name", givenName);
  const { type } = struct;
  if (type.kind === "null") return struct;
  if (type.kind === "map") return valueInMap(what, struct, type, literalOf(name));
  if (type.kind !== "struct") throw wrongType(what, "a struct or a map", struct, "Only those have fields.");
  const names = type.members.map((member) => member.name);
  const index = names.indexOf(name);
  if (index < 0) {
    const message = `There is no field "${name}" in ${describeTyped(struct)}.${suggestName(name, names)}`;
    throw new SpillwayError("INVALID_QUERY", message);
  }
  return memberAt(struct, type.members, index);
}

/** As `field`, without regard to case. */
function member(what: string, [struct, given]: readonly Expression[]): Expression {
  const name = constantText(given);
  if (isJson(struct.type) && name !== undefined) return family("json").jsonMember(struct, name);
  const members = struct.type.kind === "struct" ? struct.type.members.map((known) => known.name) : [];
  const alike =
    members.find((known) => known === name) ??
    members.find((known) => known.toLowerCase() === name?.toLowerCase());
  return field(what, [struct, alike === undefined ? given : literalOf(alike)]);
}

export function asPlace(what: string, given: Expression): Expression {
  const place = constantAs(given, INT64) ?? given;
  if (place.type.kind === "int" || place.type.kind === "null") return widen(place, INT64, "saturate");
  throw wrongType(what, "an integer for a place", given);
}

export function memberOfRow(
  what: string,
  row: Expression,
  members: readonly Member[],
  given: Expression,
): Expression {
  const place = wholeNumberOption(what, "place", given);
  if (place >= 1 && place <= members.length) return memberAt(row, members, place - 1);
  throw wrongType(what, `a place from 1 to ${members.length}`, given);
}

export function subscript(what: string, [input, index]: readonly Expression[]): Expression {
  const { type } = input;
  switch (type.kind) {
    case "null":
      return input;
    case "list":
      return callOf(LIST_ITEM, type.item, [input, asPlace(what, index)], {
        data: treeOf(type),
        template: "$0[$1]",
      });
    case "string":
      if (isJson(type)) return family("json").jsonAt(input, index);
      return substring(what, [input, asPlace(what, index), literalOf(1)]);
    case "map":
      return valueInMap(what, input, type, foldConstants(index));
    case "struct":
      return isRow(type) && index.type.kind === "int"
        ? memberOfRow(what, input, type.members, index)
        : member(what, [input, index]);
    default:
      throw wrongType(what, "a list, a struct, a map or a string", input);
  }
}

/** Unset unless it is a constant list of no more than `most`. */
export function constantItems(given: Expression, most: number): Expression[] | undefined {
  const list = foldConstants(given);
  if (list.kind !== "constant" || list.type.kind !== "list" || !(list.value instanceof Uint8Array))
    return undefined;
  const length = Buffer.from(list.value).readUInt32LE();
  if (length > most) return undefined;
  return Array.from({ length }, (_, index) =>
    foldConstants(subscript("A list", [list, literalOf(index + 1)])),
  );
}

export const structPack: Binder = (what, inputs, setting) => {
  const taken = new Set<string>();
  const names = inputs.map((input, index) => {
    const name = setting.names?.[index] ?? (input.kind === "column" ? describe(input) : undefined);
    if (name === undefined) throw wrongType(what, "a name for each value, as in a := 1", input);
    if (taken.has(name.toLowerCase()))
      throw new SpillwayError("INVALID_QUERY", `${what} has two fields named "${name}".`);
    taken.add(name.toLowerCase());
    return name;
  });
  return structOf(names, inputs);
};

export const NESTED_FUNCTIONS = [
  {
    names: ["list_value", "list_pack", "array_value"],
    arity: [0, Infinity],
    doc: "A list of its arguments, which are given one type. It is also written `[1, 2]`.",
    bind: (what, inputs) => listOf(unify(what, inputs)),
  },
  {
    names: ["struct_pack"],
    arity: [1, Infinity],
    doc: "A struct of its named arguments, as in `struct_pack(a := 1)`. It is also written `{a: 1}`.",
    bind: structPack,
  },
  {
    names: ["row"],
    arity: [1, Infinity],
    doc: "A struct that is compared by position, with fields `element1` and so on. It is also written `(1, 2)`.",
    bind: (_, inputs) => rowOf(inputs),
  },
  {
    names: ["subscript", "list_extract", "list_element", "array_extract"],
    syntax: "a[b]",
    arity: [2, 2],
    doc: "An item of a list or a code point of a string, from 1 or from -1 at the end; a field; or a map's value for a key.",
    bind: subscript,
  },
  {
    names: ["struct_extract"],
    arity: [2, 2],
    doc: "The field of a struct that has a constant name, whatever its case; or that of a row at a constant place.",
    bind: (what, inputs) => (isRow(inputs[0].type) ? subscript(what, inputs) : member("A field", inputs)),
  },
  { names: [], method: "field", arity: [2, 2], doc: "The field that has exactly this name.", bind: field },
] as const satisfies readonly ScalarFunction[];
