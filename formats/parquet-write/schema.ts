import { typeName } from "../../columns/type-names.ts";
import type { DataType, Member, Schema } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { ConvertedType, PhysicalType, Repetition } from "../parquet/enums.ts";
import { SCHEMA_ELEMENT } from "../parquet/structs.ts";
import { annotate, type ElementFields, leafTypeOf, type ValueFormat } from "./leaf-types.ts";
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
}

function cannotHold(column: string, type: DataType): SpillwayError {
  const what = type.kind === "struct" ? "a struct with no fields" : typeName(type);
  return new SpillwayError(
    "INVALID_QUERY",
    `Parquet cannot hold column "${column}" exactly, since it has no type for ${what}. ` +
      "Leave the column out, or write Arrow.",
  );
}

/** Lists and maps have the standard three levels. All is optional but a map's key. */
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

  const addMember = (parent: Place, { name, type }: Member, occurs: number = Repetition.optional): Leaf[] => {
    if (type.kind === "list" || type.kind === "map") {
      const annotation = annotate(type.kind, ConvertedType[type.kind]);
      const outer = addElement(parent, name, occurs, { ...annotation, childCount: i32(1) });
      if (type.kind === "list") {
        const items = addElement(outer, "list", Repetition.repeated, { childCount: i32(1) });
        return addMember(items, { name: "element", type: type.item });
      }
      const entry = addElement(outer, "key_value", Repetition.repeated, { childCount: i32(2) });
      const keys = addMember(entry, { name: "key", type: type.key }, Repetition.required);
      return [...keys, ...addMember(entry, { name: "value", type: type.value })];
    }
    if (type.kind === "struct" && type.members.length > 0) {
      const group = addElement(parent, name, occurs, { childCount: i32(type.members.length) });
      return type.members.flatMap((member) => addMember(group, member));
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

  const leaves = schema.map((column) => addMember({ path: [], repetition: 0, definition: 0 }, column));
  return { elements, leaves };
}
