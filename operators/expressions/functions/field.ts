import { suggestName } from "../../../errors/nearest-name.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { describeTyped, inTemplate } from "../describe.ts";
import { treeOf } from "../nested-types.ts";
import { callOf, wrongType } from "../operation.ts";
import { FIELD } from "../operations/nested.ts";
import type { Binder } from "./binder.ts";
import { constantText } from "./text-inputs.ts";

/** The member of a struct that has exactly this name, of whatever type. It is null where the struct is. */
export const field: Binder = (what, [struct, givenName]) => {
  const name = constantText(givenName);
  if (name === undefined) throw wrongType(what, "a constant name", givenName);
  const { type } = struct;
  if (type.kind === "null") return struct;
  if (type.kind !== "struct") throw wrongType(what, "a struct", struct, "Only a struct has fields.");
  const names = type.members.map((member) => member.name);
  const index = names.indexOf(name);
  if (index < 0) {
    const message = `There is no field "${name}" in ${describeTyped(struct)}.${suggestName(name, names)}`;
    throw new SpillwayError("INVALID_QUERY", message);
  }
  const template = `$0.${inTemplate(name)}`;
  return callOf(FIELD, type.members[index].type, [struct], { detail: index, data: treeOf(type), template });
};
