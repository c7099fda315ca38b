import { storageOf, widthOf } from "../../columns/storage.ts";
import type { DataType } from "../../columns/types.ts";
import { suggestName } from "../../errors/nearest-name.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { describeTyped, inTemplate } from "../describe.ts";
import { valueBytes } from "../evaluate/values.ts";
import type { Expression } from "../expression.ts";
import { callOf, wrongType } from "../operation.ts";
import { FIELD, MAP_VALUE } from "../operations/nested.ts";
import { constantAs, literalOf } from "../types/constants.ts";
import { formOf } from "../types/form.ts";
import { treeOf } from "../types/nested-types.ts";
import type { Binder } from "./binder.ts";
import { constantText } from "./text-inputs.ts";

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
export const field: Binder = (what, [struct, givenName]) => {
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
};
