import { typeName } from "../../../columns/type-names.ts";
import type { DataType, Member, Schema } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { ConvertedType, PhysicalType, Repetition } from "../enums.ts";
import { SCHEMA_ELEMENT } from "../structs.ts";
import { annotate, annotateAsRead, type ElementFields, leafTypeOf, type ValueFormat } from "./leaf-types.ts";
import { binary, type Encoded, i32, struct } from "./thrift.ts";

/** Where in the file's schema something lies, and the highest levels that its values can have. */
interface Place {
  readonly path: readonly string[];
  readonly repetition: number;
  readonly definition: number;
}

/** What has a chunk in each row group. */
export interface Leaf extends Place {
  readonly format: ValueFormat;
  readonly isText: boolean;
}

export interface FileSchema {
  /** SchemaElements, each before its children. */
  readonly elements: readonly Encoded[];
  /** For each column, in the order of its type tree. */
  readonly leaves: readonly (readonly Leaf[])[];
  /** For each column, whether each node of its type tree is required. */
  readonly required: readonly (readonly boolean[])[];
}

function cannotHold(column: string, type: DataType): SpillwayError {
  const what = type.kind === "struct" ? "a struct with no fields" : typeName(type);
  return new SpillwayError(
    "INVALID_QUERY",
    `Parquet cannot hold column "${column}" exactly, since it has no type for ${what}. ` +
      "Leave the column out, or write Arrow.",
  );
}

/**
 * What a node is to a variant. A `variant` has `metadata` and a `value`, or is shredded and has a `typed_value` too.
 * If that is a struct or a list, each member or item is a `part`, with a `value` and a `typed_value` of its own.
 */
type Role = "variant" | "typed" | "part" | "other";

/** How the format's VariantShredding.md has a member declared. */
function declare(role: Role, name: string, siblings: readonly Member[] = []): { role: Role; occurs: number } {
  if (role === "typed") return { role: "part", occurs: Repetition.required };
  if (role !== "other" && name === "typed_value") return { role: "typed", occurs: Repetition.optional };
  const isWhole =
    role === "variant" && name === "value" && !siblings.some((each) => each.name === "typed_value");
  const isRequired = isWhole || (role === "variant" && name === "metadata");
  return { role: "other", occurs: isRequired ? Repetition.required : Repetition.optional };
}

/** Lists and maps have the standard three levels. All is optional but a map's key and parts of a variant. */
export function fileSchemaOf(schema: Schema): FileSchema {
  const elements = [struct(SCHEMA_ELEMENT, { name: binary("schema"), childCount: i32(schema.length) })];

  const addElement = (parent: Place, name: string, occurs: number, fields: ElementFields): Place => {
    elements.push(struct(SCHEMA_ELEMENT, { ...fields, repetition: i32(occurs), name: binary(name) }));
    return {
      path: [...parent.path, name],
      repetition: parent.repetition + Number(occurs === Repetition.repeated),
      definition: parent.definition + Number(occurs !== Repetition.required),
    };
  };

  const nodes: boolean[] = [];
  const addMember = (
    parent: Place,
    { name, type }: Member,
    { role, occurs } = declare("other", name),
  ): Leaf[] => {
    nodes.push(occurs === Repetition.required);
    if (type.kind === "list" || type.kind === "map") {
      const annotation = annotate(type.kind, ConvertedType[type.kind]);
      const outer = addElement(parent, name, occurs, { ...annotation, childCount: i32(1) });
      if (type.kind === "list") {
        const items = addElement(outer, "list", Repetition.repeated, { childCount: i32(1) });
        return addMember(items, { name: "element", type: type.item }, declare(role, "element"));
      }
      const entry = addElement(outer, "key_value", Repetition.repeated, { childCount: i32(2) });
      nodes.push(true);
      const keys = addMember(
        entry,
        { name: "key", type: type.key },
        { role: "other", occurs: Repetition.required },
      );
      return [...keys, ...addMember(entry, { name: "value", type: type.value })];
    }
    if (type.kind === "struct" && type.members.length > 0) {
      const { annotation, members } = type;
      const group = addElement(parent, name, occurs, {
        ...(annotation && annotateAsRead(annotation)),
        childCount: i32(members.length),
      });
      return members.flatMap((member) =>
        addMember(group, member, declare(annotation ? "variant" : role, member.name, members)),
      );
    }
    const leafType = leafTypeOf(type);
    if (leafType === undefined) throw cannotHold(parent.path[0] ?? name, type);
    const { annotation, ...format } = leafType;
    const typeLength = format.physical === PhysicalType.fixedLengthByteArray ? i32(format.width) : undefined;
    const place = addElement(parent, name, occurs, {
      ...annotation,
      physicalType: i32(format.physical),
      typeLength,
    });
    return [{ ...place, format, isText: type.kind === "string" }];
  };

  const required: boolean[][] = [];
  const leaves = schema.map((column) => {
    const added = addMember({ path: [], repetition: 0, definition: 0 }, column);
    required.push(nodes.splice(0));
    return added;
  });
  return { elements, leaves, required };
}
