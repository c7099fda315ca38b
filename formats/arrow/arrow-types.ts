import { EXTENSION_NAME } from "../../columns/arrow-layout.ts";
import { distinctNames } from "../../columns/column-names.ts";
import { MAX_COLUMNS, MAX_NESTING } from "../../columns/limits.ts";
import { nodesOf } from "../../columns/type-tree.ts";
import { type DataType, isNested, type Member } from "../../columns/types.ts";
import { total } from "../../memory/sizes.ts";
import type { ArrayFormat } from "./array-format.ts";
import { type ArrowField, type ArrowSchema, type ArrowType, DENSE_MODE, TYPE_NAMES } from "./arrow-schema.ts";
import { isIntegerWidth, mapLeaf, type Readable } from "./leaf-types.ts";
import { MalformedIpc, tooManyColumns } from "./malformed.ts";

export type ArrowColumn = { readonly name: string } & (Readable | { readonly unsupported: string });

/** Says why a column cannot be read, which is an error only if a query uses it. */
class Unsupported extends Error {}

const MAX_TYPE_ID = 127;

function mapUnion(
  arrow: ArrowType,
  members: Member[],
  children: ArrayFormat[],
  hasValidity: boolean,
): Readable | undefined {
  const typeIds = arrow.typeIds?.length ? Array.from(arrow.typeIds) : [...members.keys()];
  const distinct = new Set(typeIds.filter((id) => id >= 0 && id <= MAX_TYPE_ID));
  if (members.length === 0 || distinct.size !== members.length || typeIds.length !== members.length)
    return undefined;
  return {
    type: { kind: "union", members },
    format: { kind: "union", isDense: arrow.mode === DENSE_MODE, typeIds, hasValidity, children },
  };
}

function mapList(
  { typeId, listSize: size = -1 }: ArrowType,
  item: DataType,
  children: ArrayFormat[],
): Readable | undefined {
  const name = TYPE_NAMES[typeId];
  const type: DataType = { kind: "list", item };
  const width = name.startsWith("Large") ? 8 : 4;
  if (name === "FixedSizeList")
    return size >= 0 ? { type, format: { kind: "fixedList", size, children } } : undefined;
  if (name !== "Map")
    return { type, format: { kind: name.endsWith("View") ? "listView" : "list", width, children } };
  if (item.kind !== "struct" || item.members.length !== 2) return undefined;
  const [key, value] = item.members.map((member) => member.type);
  return { type: { kind: "map", key, value }, format: { kind: "map", width, children } };
}

function mapRuns([ends, values]: readonly Readable[]): Readable | undefined {
  const { type, format } = ends;
  if (format.kind !== "fixed" || type.kind !== "int" || !type.signed || type.bits === 8) return undefined;
  return { type: values.type, format: { kind: "runs", children: [format, values.format] } };
}

class SchemaMapper {
  readonly #ipc: ArrowSchema["ipc"];
  readonly #datesHaveTimes: boolean;
  /** By id. Columns may share one, and must then agree on what it holds. */
  readonly #dictionaries = new Map<number, string>();

  constructor({ ipc }: ArrowSchema, datesHaveTimes: boolean) {
    this.#ipc = ipc;
    this.#datesHaveTimes = datesHaveTimes;
  }

  field({ type, metadata }: ArrowField, depth: number): Readable {
    if (depth > MAX_NESTING) throw new Unsupported(`it is nested more than ${MAX_NESTING} deep`);
    const values = type.dictionary ?? type;
    const extension = metadata?.get(EXTENSION_NAME);
    const isBigEndian = this.#ipc?.isBigEndian ?? false;
    const mapped =
      mapLeaf(values, { extension, isBigEndian, datesHaveTimes: this.#datesHaveTimes }) ??
      this.#parent(values, depth);
    if (mapped) return type.dictionary ? this.#encoded(type, mapped) : mapped;
    const name = TYPE_NAMES[values.typeId] ?? `number ${values.typeId}`;
    throw new Unsupported(
      `this ${isBigEndian ? "big-endian " : ""}form of the Arrow type ${name} is not supported`,
    );
  }

  #parent(arrow: ArrowType, depth: number): Readable | undefined {
    const name = TYPE_NAMES[arrow.typeId] ?? "None";
    const fields = arrow.children ?? [];
    // A map's one level is that of its entries.
    const mapped = fields.map((field) => this.field(field, name === "Map" ? depth : depth + 1));
    const children = mapped.map(({ format }) => format);
    const members = distinctNames(fields).map((own, index) => ({ name: own, type: mapped[index].type }));
    if (name === "Struct") return { type: { kind: "struct", members }, format: { kind: "struct", children } };
    if (name === "Union") return mapUnion(arrow, members, children, this.#ipc?.unionsHaveValidity ?? false);
    if (name === "RunEndEncoded") return mapped.length === 2 ? mapRuns(mapped) : undefined;
    const isList = name === "Map" || name.includes("List");
    return isList && mapped.length === 1 ? mapList(arrow, mapped[0].type, children) : undefined;
  }

  /** A dictionary-encoded column has the type of its entries. The ids of objects mean nothing. */
  #encoded({ indices, id = 0 }: ArrowType, entries: Readable): Readable {
    const bits = indices?.bitWidth;
    if (!isIntegerWidth(bits))
      throw new Unsupported(`a dictionary with ${bits}-bit indices is not supported`);
    const dictionaryId = this.#ipc ? id : this.#dictionaries.size;
    const holds = JSON.stringify(entries.format);
    if ((this.#dictionaries.get(dictionaryId) ?? holds) !== holds) {
      throw new MalformedIpc("columns of different types share a dictionary");
    }
    this.#dictionaries.set(dictionaryId, holds);
    const signed = Boolean(indices?.isSigned);
    return {
      ...entries,
      format: { kind: "indices", width: bits / 8, signed, dictionaryId, entries: entries.format },
    };
  }
}

/** See `LeafOptions` for `datesHaveTimes`. */
export function mapSchema(schema: ArrowSchema, datesHaveTimes = false): ArrowColumn[] {
  const mapper = new SchemaMapper(schema, datesHaveTimes);
  const columns = distinctNames(schema.fields).map((name, index): ArrowColumn => {
    try {
      return { name, ...mapper.field(schema.fields[index], 0) };
    } catch (thrown) {
      if (thrown instanceof Unsupported) return { name, unsupported: thrown.message };
      throw thrown;
    }
  });
  const leavesOf = (column: ArrowColumn): number =>
    "type" in column ? nodesOf(column).filter(({ type }) => !isNested(type)).length : 1;
  if (total(columns, leavesOf) > MAX_COLUMNS) throw tooManyColumns();
  return columns;
}
