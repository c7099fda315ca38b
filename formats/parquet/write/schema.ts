// The Parquet schema of a file that is written, and the format of each leaf's values.

import { typeName } from "../../../columns/type-names.ts";
import {
  type Annotation,
  type DataType,
  MAX_NARROW_DECIMAL_PRECISION,
  MAX_WIDE_DECIMAL_PRECISION,
  type Member,
  type Schema,
  type TimeUnit,
  WIDE_DECIMAL_BYTES,
} from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import * as layout from "../../../kernels/layout/parquet.ts";
import { convertedTypeOf } from "../leaf-types.ts";
import {
  ConvertedType,
  DECIMAL_TYPE,
  GEOMETRY_TYPE,
  INTEGER_TYPE,
  LOGICAL_TYPE,
  PhysicalType,
  Repetition,
  SCHEMA_ELEMENT,
  TIME_TYPE,
  TIME_UNIT,
  VARIANT_TYPE,
} from "../metadata.ts";
import { binary, bool, type Encoded, emptyStruct, i8, i32, type StructFields, struct } from "./thrift.ts";

/** How a type's values are written. The constants are those of kernels/layout/parquet.ts. */
export interface ValueFormat {
  readonly physical: number;
  /** 0 for values of any length. A boolean takes a byte until its page is written. */
  readonly width: number;
  readonly conversion: number;
  readonly order: number;
}

type ElementFields = StructFields<typeof SCHEMA_ELEMENT>;

interface LeafType extends ValueFormat {
  /** The fields that say what the values mean. */
  readonly annotation: ElementFields;
}

const MAX_INT32_PRECISION = 9;
const INTERVAL_BYTES = 12;
const VARIANT_VERSION = 1;

function annotate(
  logical: keyof typeof LOGICAL_TYPE,
  converted?: number,
  details: Encoded = emptyStruct(),
): ElementFields {
  return {
    convertedType: converted === undefined ? undefined : i32(converted),
    logicalType: struct(LOGICAL_TYPE, { [logical]: details }),
  };
}

/** The fields that give back what the column was read with. */
function annotateAsRead({ name, crs, edges }: Annotation): ElementFields {
  const details =
    name === "variant"
      ? struct(VARIANT_TYPE, { version: i8(VARIANT_VERSION) })
      : struct(GEOMETRY_TYPE, { crs: crs ? binary(crs) : undefined, edges: edges ? i32(edges) : undefined });
  return annotate(name, convertedTypeOf(name), details);
}

function integer(bits: number, conversion: number = layout.CONVERT_COPY): ValueFormat {
  const physical = bits === 64 ? PhysicalType.int64 : PhysicalType.int32;
  return { physical, width: bits === 64 ? 8 : 4, conversion, order: layout.ORDER_SIGNED };
}

function bytes(width: number): ValueFormat {
  const physical = width === 0 ? PhysicalType.byteArray : PhysicalType.fixedLengthByteArray;
  return { physical, width, conversion: layout.CONVERT_COPY, order: layout.ORDER_BYTES };
}

function bigEndian(width: number): ValueFormat {
  return { ...bytes(width), conversion: layout.CONVERT_TO_BIG_ENDIAN, order: layout.ORDER_SIGNED_BYTES };
}

function intType(bits: 8 | 16 | 32 | 64, signed: boolean): LeafType {
  const converted = ConvertedType[`${signed ? "int" : "uint"}${bits}`];
  return {
    ...integer(bits, bits < 32 ? layout.CONVERT_TO_INT32 : layout.CONVERT_COPY),
    order: signed ? layout.ORDER_SIGNED : layout.ORDER_UNSIGNED,
    annotation: annotate(
      "integer",
      converted,
      struct(INTEGER_TYPE, { bits: i8(bits), signed: bool(signed) }),
    ),
  };
}

function decimalFormat(precision: number): ValueFormat {
  if (precision <= MAX_INT32_PRECISION) return integer(32, layout.CONVERT_TO_INT32);
  return precision <= MAX_NARROW_DECIMAL_PRECISION ? integer(64) : bigEndian(16);
}

function decimalType(format: ValueFormat, precision: number, scale: number): LeafType {
  const digits = { scale: i32(scale), precision: i32(precision) };
  const annotation = annotate("decimal", ConvertedType.decimal, struct(DECIMAL_TYPE, digits));
  return { ...format, annotation: { ...annotation, ...digits } };
}

/** Parquet has no unit of seconds, and no converted type for nanoseconds. */
function timeType(kind: "time" | "timestamp", unit: TimeUnit, isUtc: boolean): LeafType {
  const written = unit === "s" ? "ms" : unit;
  const converted = { ms: ConvertedType[`${kind}Millis`], us: ConvertedType[`${kind}Micros`], ns: undefined };
  const details = struct(TIME_TYPE, {
    isUtc: bool(isUtc),
    unit: struct(TIME_UNIT, { [written]: emptyStruct() }),
  });
  const bits = kind === "time" && written === "ms" ? 32 : 64;
  return {
    ...integer(bits, unit === "s" ? layout.CONVERT_TO_MILLISECONDS : layout.CONVERT_COPY),
    annotation: annotate(kind, converted[written], details),
  };
}

/** Undefined for a type that no leaf holds exactly. */
function leafTypeOf(type: DataType): LeafType | undefined {
  switch (type.kind) {
    case "null":
      return { ...integer(32), annotation: annotate("null") };
    case "bool":
      return { ...bytes(1), physical: PhysicalType.boolean, annotation: {} };
    case "int":
      return intType(type.bits, type.signed);
    case "float": {
      const physical = type.bits === 32 ? PhysicalType.float : PhysicalType.double;
      return { ...integer(type.bits), physical, order: layout.ORDER_FLOAT, annotation: {} };
    }
    case "decimal":
      return decimalType(decimalFormat(type.precision), type.precision, type.scale);
    case "wideDecimal": {
      const { precision, scale } = type;
      const fits = scale >= 0 && scale <= precision && precision <= MAX_WIDE_DECIMAL_PRECISION;
      return fits ? decimalType(bigEndian(WIDE_DECIMAL_BYTES), precision, scale) : undefined;
    }
    case "date":
      return { ...integer(32), annotation: annotate("date", ConvertedType.date) };
    case "time":
      return timeType("time", type.unit, false);
    case "timestamp":
      return timeType("timestamp", type.unit, Boolean(type.timezone));
    case "duration":
      return { ...integer(64), annotation: {} };
    case "interval":
      return {
        ...bytes(INTERVAL_BYTES),
        conversion: layout.CONVERT_TO_INTERVAL,
        order: layout.ORDER_NONE,
        annotation: { convertedType: i32(ConvertedType.interval) },
      };
    case "string":
      return {
        ...bytes(0),
        annotation: type.annotation
          ? annotateAsRead(type.annotation)
          : annotate("string", ConvertedType.utf8),
      };
    case "binary":
      if (type.annotation === undefined) return { ...bytes(0), annotation: {} };
      return {
        ...bytes(0),
        order: type.annotation.name === "bson" ? layout.ORDER_BYTES : layout.ORDER_NONE,
        annotation: annotateAsRead(type.annotation),
      };
    case "uuid":
      return { ...bytes(16), annotation: annotate("uuid") };
    default:
      return undefined;
  }
}

/** Where in the file's schema something lies, and the highest levels that its values can have. */
interface Place {
  readonly path: readonly string[];
  readonly repetition: number;
  readonly definition: number;
}

/** What has a chunk in each row group. */
export interface WrittenLeaf extends Place {
  readonly format: ValueFormat;
  readonly isText: boolean;
}

export interface FileSchema {
  /** SchemaElements, each before its children. */
  readonly elements: readonly Encoded[];
  /** For each column, in the order of its type tree. */
  readonly leaves: readonly (readonly WrittenLeaf[])[];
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
  ): WrittenLeaf[] => {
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
