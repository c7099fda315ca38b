import type { Annotation, DataType } from "../../columns/types.ts";
import { ConvertedType } from "./enums.ts";
import type { SchemaElement } from "./schema-tree.ts";
import { GEOMETRY_TYPE, LOGICAL_TYPE } from "./structs.ts";
import { asCount, asText, named } from "./thrift.ts";

/** Those that say what a value holds, and leave its type as it is. */
const ANNOTATIONS: Partial<Record<DataType["kind"], readonly Annotation["name"][]>> = {
  string: ["json", "enum"],
  binary: ["bson", "geometry", "geography"],
  struct: ["variant"],
};

/** The older of the two ways to say it, which the newer annotations lack. */
export function convertedTypeOf(name: Annotation["name"]): number | undefined {
  return name === "json" || name === "enum" || name === "bson" ? ConvertedType[name] : undefined;
}

/** The type with the element's annotation, if it has one that suits it. */
export function withAnnotation(type: DataType, { logicalType, convertedType }: SchemaElement): DataType {
  if (type.kind !== "string" && type.kind !== "binary" && type.kind !== "struct") return type;
  const logical = named(LOGICAL_TYPE, logicalType);
  const name = ANNOTATIONS[type.kind]?.find(
    (known) => logical[known] || convertedTypeOf(known) === asCount(convertedType),
  );
  if (name === undefined) return type;
  const details = named(GEOMETRY_TYPE, logical.geometry ?? logical.geography);
  const [crs, edges] = [asText(details.crs), asCount(details.edges)];
  return { ...type, annotation: { name, ...(crs && { crs }), ...(edges > 0 && { edges }) } };
}
