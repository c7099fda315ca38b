import { storageOf, widthOf } from "../../columns/storage.ts";
import type { DataType } from "../../columns/types.ts";
import { suggestName } from "../../errors/nearest-name.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { ScalarFunction } from "../definition.ts";
import { describeTyped, inTemplate } from "../describe.ts";
import { valueBytes } from "../evaluate/values.ts";
import type { Expression } from "../expression.ts";
import { callOf, defineOperation, wrongType } from "../operation.ts";
import { constantAs, literalOf } from "../types/constants.ts";
import { formOf } from "../types/form.ts";
import { treeOf } from "../types/nested-types.ts";
import { constantText } from "./inputs.ts";

/** The detail is the member's index. Its data is the struct's type tree, laid out for the address 0. */
const FIELD = defineOperation<number>({
  name: "field",
  nulls: "decides",
  run: ({ kernels, to, inputs: [from], data, detail, rows }) =>
    kernels.membersOfStructs(to.values, to.validity, to.form, from.values, from.validity, data, detail, rows),
});

/** Its data is the map's type tree, and then the key as it is encoded in a map. */
const MAP_VALUE = defineOperation<{ readonly keyOffset: number; readonly keyBytes: number }>({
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
});

/** The name may spell a key that is a number, a date or the like. */
function valueInMap(
  what: string,
  map: Expression,
  type: DataType & { kind: "map" },
  name: string,
): Expression {
  const key = type.key.kind === "float" ? undefined : constantAs(literalOf(name), type.key)?.value;
  if (key === undefined) throw wrongType(what, `a map that can have the key "${name}"`, map);
  const bytes = valueBytes(key, formOf(type.key));
  const encoded =
    key instanceof Uint8Array
      ? Buffer.concat([new Uint8Array(Uint32Array.of(bytes.length).buffer), bytes])
      : bytes.subarray(0, widthOf(storageOf({ type: type.key })));
  const tree = treeOf(type);
  return callOf(MAP_VALUE, type.value, [map], {
    detail: { keyOffset: tree.length, keyBytes: encoded.length },
    data: Buffer.concat([tree, encoded]),
    template: `$0.${inTemplate(name)}`,
  });
}

/** The member of a struct that has exactly this name, or a map's value for it. It is null where there is none. */
function field(what: string, [struct, givenName]: readonly Expression[]): Expression {
  const name = constantText(givenName);
  if (name === undefined) throw wrongType(what, "a constant name", givenName);
  const { type } = struct;
  if (type.kind === "null") return struct;
  if (type.kind === "map") return valueInMap(what, struct, type, name);
  if (type.kind !== "struct") throw wrongType(what, "a struct or a map", struct, "Only those have fields.");
  const names = type.members.map((member) => member.name);
  const index = names.indexOf(name);
  if (index < 0) {
    const message = `There is no field "${name}" in ${describeTyped(struct)}.${suggestName(name, names)}`;
    throw new SpillwayError("INVALID_QUERY", message);
  }
  const template = `$0.${inTemplate(name)}`;
  return callOf(FIELD, type.members[index].type, [struct], { detail: index, data: treeOf(type), template });
}

/** As `field`, without regard to case. */
function member(what: string, [struct, given]: readonly Expression[]): Expression {
  const name = constantText(given);
  const members = struct.type.kind === "struct" ? struct.type.members.map((known) => known.name) : [];
  const alike =
    members.find((known) => known === name) ??
    members.find((known) => known.toLowerCase() === name?.toLowerCase());
  return field(what, [struct, alike === undefined ? given : literalOf(alike)]);
}

export const NESTED_FUNCTIONS = [
  {
    names: ["subscript"],
    syntax: "a[b]",
    arity: [2, 2],
    doc: "A field of a struct, or the value of a map for a constant key.",
    bind: member,
  },
  {
    names: ["struct_extract"],
    method: "member",
    arity: [2, 2],
    doc: "The field of a struct that has a constant name, whatever its case.",
    bind: (_, inputs) => member("A field", inputs),
  },
  {
    names: [],
    method: "field",
    arity: [2, 2],
    doc: "The field that has exactly this name.",
    bind: field,
  },
] as const satisfies readonly ScalarFunction[];
