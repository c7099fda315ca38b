// Structs and maps. A map has the bytes of a list of its entries.

import { childrenOf } from "../../../columns/types.ts";
import { allOf, anyOf } from "../../branching.ts";
import type { Expression } from "../../expression.ts";
import type { Binder, CallSetting } from "../../operation.ts";
import { wrongType } from "../../operation.ts";
import { call } from "../../registry.ts";
import { memberOfRow, structPack, subscript } from "../../scalar/nested.ts";
import type { Pair } from "../../types/coercion.ts";
import { constantOf, literalOf } from "../../types/constants.ts";
import { INT32, INT64 } from "../../types/exact-types.ts";
import { isRow, listOf, memberAt, membersOf, rowOf, structOf } from "../../types/members.ts";
import { relabeled, widen } from "../../types/widen.ts";
import { asList, checked, each, entry, itemOf } from "./lambdas.ts";
import { concatenated, distinct, hasItem } from "./lists.ts";
import { matches, placeIn, reversed, selected, sliced } from "./operations.ts";

const ENTRY_NAMES = ["key", "value"];

export function entriesOf(what: string, given: Expression): Expression {
  const map =
    given.type.kind === "null" ? widen(given, { kind: "map", key: given.type, value: given.type }) : given;
  if (map.type.kind !== "map") throw wrongType(what, "a map", map);
  return relabeled(map, { kind: "list", item: childrenOf(map.type)[0].type });
}

function fieldsOf(what: string, struct: Expression): { name: string; value: Expression }[] {
  const { type } = struct;
  if (type.kind !== "struct") throw wrongType(what, "a struct", struct);
  return membersOf(struct, type.members).map((value, place) => ({ name: type.members[place].name, value }));
}

/** The keys and the values of a list of pairs. */
export function unzipped(what: string, entries: Expression): Pair {
  const partOf = (item: Expression, place: number): Expression => {
    if (item.type.kind === "null") return item;
    if (item.type.kind === "struct" && item.type.members.length === 2)
      return memberAt(item, item.type.members, place);
    throw wrongType(what, "a list of structs with two fields", entries);
  };
  return [each([entries], (item) => partOf(item, 0)), each([entries], (item) => partOf(item, 1))];
}

function partsOfMap(what: string, map: Expression): Pair {
  return unzipped(what, entriesOf(what, map));
}

/** The keys must differ, and be as many as the values. */
export function mapOf(keys: Expression, values: Expression): Expression {
  const count = call("when", call("isNotNull", values), call("length", keys));
  const entries = each([keys, values], (key, value) => structOf(ENTRY_NAMES, [key, value]), count);
  return relabeled(entries, { kind: "map", key: itemOf(keys).type, value: itemOf(values).type });
}

export function areBadKeys(keys: Expression): Expression {
  return call("ne", call("length", distinct(keys)), call("length", keys));
}

export function checkedMapOf(what: string, keys: Expression, values: Expression): Expression {
  const areUneven = call("ne", call("length", keys), call("length", values));
  const even = checked(what, mapOf(keys, values), areUneven, "as many keys as values");
  return checked(what, even, areBadKeys(keys), "keys that differ and are not null");
}

export function valueFor(what: string, [map, key]: readonly Expression[]): Expression {
  const [keys, values] = partsOfMap(what, map);
  return subscript(what, [values, placeIn(what, keys, key)]);
}

export function contains(what: string, [input, sought]: readonly Expression[]): Expression {
  return hasItem(what, [input.type.kind === "map" ? partsOfMap(what, input)[0] : input, sought]);
}

const map: Binder = (what, inputs) => {
  if (inputs.length === 1) throw wrongType(what, "a list of keys and a list of values", inputs[0]);
  const [keys = listOf([]), values = keys] = inputs;
  return checkedMapOf(what, asList(what, keys), asList(what, values));
};

const mapConcat: Binder = (what, maps) => {
  const parts = maps.map((input) => partsOfMap(what, input));
  const [allKeys, allValues] = [0, 1].map((place) =>
    concatenated(
      what,
      parts.map((pair) => pair[place]),
    ),
  );
  const keys = distinct(allKeys);
  const merged = mapOf(keys, selected(what, reversed(allValues), matches(keys, reversed(allKeys))));
  return call("when", anyOf(maps.map((input) => call("isNotNull", input))), merged);
};

const mapExtract: Binder = (what, [input, key]) => {
  const [keys, values] = partsOfMap(what, input);
  const place = widen(call("coalesce", placeIn(what, keys, key), 0), INT64);
  return sliced(values, place, place, literalOf(1));
};

function placeInRow(what: string, [row, sought]: readonly Expression[]): Expression {
  const branches = fieldsOf(what, row).flatMap(({ value }, place) => [
    call("coalesce", call("eq", value, sought), call("and", call("isNull", value), call("isNull", sought))),
    constantOf(INT32, BigInt(place + 1)),
  ]);
  return call("when", call("isNull", row), null, ...branches);
}

function structWith(
  what: string,
  fields: readonly { name: string | undefined; value: Expression }[],
  setting: CallSetting,
): Expression {
  return structPack(
    what,
    fields.map(({ value }) => value),
    { ...setting, names: fields.map(({ name }) => name) },
  );
}

function withFields(replaces: boolean): Binder {
  return (what, [struct, ...values], setting) => {
    const added = fieldsOf(what, structPack(what, values, { ...setting, names: setting.names?.slice(1) }));
    const fields = fieldsOf(what, struct);
    for (const field of added) {
      const place = replaces
        ? fields.findIndex(({ name }) => name.toLowerCase() === field.name.toLowerCase())
        : -1;
      fields[place < 0 ? fields.length : place] = field;
    }
    return structWith(what, fields, setting);
  };
}

const structConcat: Binder = (what, structs, setting) => {
  const fields = structs.flatMap((struct) => fieldsOf(what, struct));
  const rows = structs.filter(({ type }) => isRow(type));
  if (rows.length === structs.length) return rowOf(fields.map(({ value }) => value));
  if (rows.length > 0) throw wrongType(what, "only structs with names, or only rows", rows[0]);
  return structWith(what, fields, setting);
};

/** Null where the struct is. */
function ofStruct(make: (fields: ReturnType<typeof fieldsOf>) => Expression): Binder {
  return (what, [struct]) =>
    struct.type.kind === "null"
      ? struct
      : call("when", call("isNotNull", struct), make(fieldsOf(what, struct)));
}

export const RECORD_FUNCTIONS = [
  entry(
    "struct_insert",
    [2, Infinity],
    "A struct with further fields, as in `struct_insert(s, b := 2)`.",
    withFields(false),
  ),
  entry(
    "struct_update",
    [2, Infinity],
    "As `struct_insert`, but a field may take the place of one with its name.",
    withFields(true),
  ),
  entry("struct_concat", [1, Infinity], "The fields of each struct in turn.", structConcat),
  entry(
    "struct_keys",
    [1],
    "A list of the names of the fields.",
    ofStruct((fields) => listOf(fields.map(({ name }) => literalOf(name)))),
  ),
  entry(
    "struct_values",
    [1],
    "A row of their values.",
    ofStruct((fields) => rowOf(fields.map(({ value }) => value))),
  ),
  entry("struct_extract_at", [2], "The field at a constant place, from 1.", (what, [struct, place]) => {
    if (struct.type.kind !== "struct") throw wrongType(what, "a struct", struct);
    return memberOfRow(what, struct, struct.type.members, place);
  }),
  entry(
    "struct_position struct_indexof",
    [2],
    "The place of the first field that has a value, or null.",
    placeInRow,
  ),
  entry("struct_contains struct_has", [2], "Whether a field has a value.", (what, inputs) =>
    call(
      "when",
      allOf(inputs.map((input) => call("isNotNull", input))),
      call("isNotNull", placeInRow(what, inputs)),
    ),
  ),
  entry(
    "map",
    [0, 2],
    "A map of a list of keys, which must differ and not be null, and a list of values. It is also written `MAP {'a': 1}`.",
    map,
  ),
  entry("map_from_entries", [1], "A map of a list of pairs.", (what, [entries]) =>
    checkedMapOf(what, ...unzipped(what, asList(what, entries))),
  ),
  entry("map_entries", [1], "A list of structs with a `key` and a `value`.", (what, [input]) =>
    entriesOf(what, input),
  ),
  entry("map_keys", [1], "A list of the keys.", (what, [input]) => partsOfMap(what, input)[0]),
  entry("map_values", [1], "A list of the values.", (what, [input]) => partsOfMap(what, input)[1]),
  entry("cardinality", [1], "The number of a map's entries.", (what, [input]) =>
    call("length", entriesOf(what, input)),
  ),
  entry("map_extract_value", [2], "As `map[key]`.", valueFor),
  entry(
    "map_extract element_at",
    [2],
    "A list of the value for a key, which is empty if there is none.",
    mapExtract,
  ),
  entry("map_contains", [2], "Whether a map has a key.", (what, [input, key]) =>
    hasItem(what, [partsOfMap(what, input)[0], key]),
  ),
  entry("map_contains_value", [2], "Whether a map has a value.", (what, [input, value]) =>
    hasItem(what, [partsOfMap(what, input)[1], value]),
  ),
  entry("map_contains_entry", [3], "Whether a map has a key with a value.", (what, [input, ...pair]) =>
    hasItem(what, [entriesOf(what, input), structOf(ENTRY_NAMES, pair)]),
  ),
  entry(
    "map_concat",
    [1, Infinity],
    "The entries of all the maps. Of equal keys, the last has its value kept.",
    mapConcat,
  ),
];
