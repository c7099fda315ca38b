// Turns a footer's schema into columns: each has a type, its leaves, and the nesting by which rows are assembled of
// those.

import { distinctNames } from "../../columns/column-names.ts";
import {
  type DataType,
  MAX_COLUMNS,
  MAX_NESTING,
  type Metadata,
  TIME_UNITS,
  type TimeUnit,
} from "../../columns/types.ts";
import { LEAF_PART, LIST_PART, STRUCT_PART } from "../../kernels/layout/parquet.ts";
import { FlatTable } from "../arrow/decode-message.ts";
import { MalformedIpc, readFrame, viewOf } from "../arrow/message.ts";
import { describeLeaf, type SchemaElement, type ValueLayout, withAnnotation } from "./leaf-types.ts";
import { ConvertedType, LOGICAL_TYPE, Repetition } from "./metadata.ts";
import { asCount, asText, named } from "./thrift.ts";

// Writers of Arrow data leave its schema in the footer, for what Parquet's types cannot say.

export interface ArrowHint {
  readonly durationUnit?: TimeUnit;
  readonly timezone?: string;
}

export const ARROW_SCHEMA_KEY = "ARROW:schema";

// The numbers of fields and types in Message.fbs and Schema.fbs.
const MESSAGE_HEADER = 2;
const SCHEMA_FIELDS = 1;
const FIELD = { typeId: 2, type: 3, children: 5 };
const TIMESTAMP = { id: 10, timezone: 1 };
const DURATION = { id: 18, unit: 0 };
/** Fields can share their children, so a few bytes can describe a vast tree. */
const MOST_FIELDS = 4 * MAX_COLUMNS;

function hintOf(field: FlatTable): ArrowHint {
  const id = field.uint8(FIELD.typeId);
  if (id !== DURATION.id && id !== TIMESTAMP.id) return {};
  const type = field.table(FIELD.type);
  if (id === DURATION.id)
    return { durationUnit: type.has(DURATION.unit) ? TIME_UNITS[type.int16(DURATION.unit)] : "ms" };
  return {
    timezone: Buffer.from(type.vector(TIMESTAMP.timezone, 1, (view, at) => view.getUint8(at))).toString(),
  };
}

function leafHints(view: DataView): ArrowHint[] {
  const start = readFrame(view, 0, view.byteLength)?.prefixBytes ?? 0;
  const pending = new FlatTable(view, start, view.byteLength)
    .table(MESSAGE_HEADER)
    .tables(SCHEMA_FIELDS)
    .reverse();
  const hints: ArrowHint[] = [];
  for (let field = pending.pop(), seen = 0; field; field = pending.pop()) {
    const children = field.tables(FIELD.children).reverse();
    seen += children.length;
    if (seen > MOST_FIELDS) return [];
    if (children.length === 0) hints.push(hintOf(field));
    for (const child of children) pending.push(child);
  }
  return hints;
}

/** One for each leaf. A schema that is absent, damaged or of another shape gives none. */
export function readArrowHints(metadata: Metadata, leafCount: number): ArrowHint[] {
  const entry = metadata.get(ARROW_SCHEMA_KEY);
  if (entry === undefined) return [];
  try {
    const hints = leafHints(viewOf(Buffer.from(entry, "base64")));
    return hints.length === leafCount ? hints : [];
  } catch (thrown) {
    if (thrown instanceof MalformedIpc) return [];
    throw thrown;
  }
}

/** Changes what the stored numbers are called, and never the numbers. */
function withHint(type: DataType, { durationUnit, timezone }: ArrowHint = {}): DataType {
  if (durationUnit && type.kind === "int" && type.bits === 64 && type.signed)
    return { kind: "duration", unit: durationUnit };
  return timezone && type.kind === "timestamp" && type.timezone ? { ...type, timezone } : type;
}

interface SchemaNode {
  /** No sibling has the same. */
  name: string;
  readonly element: SchemaElement;
  readonly children: SchemaNode[];
  readonly chunk: number;
}

function isRepeated({ element }: SchemaNode): boolean {
  return element.repetition === Repetition.repeated;
}

/** `elements` is the tree, depth first. Undefined if it is not a whole tree. */
function readTree(elements: readonly SchemaElement[]): SchemaNode | undefined {
  const nodes: SchemaNode[] = [];
  const unfinished: SchemaNode[] = [];
  let chunk = 0;
  for (const element of elements) {
    const parent = unfinished.at(-1);
    const name = nodes.length === 0 ? "" : parent && asText(element.name);
    if (name === undefined) return undefined;
    const node: SchemaNode = { name, element, children: [], chunk };
    nodes.push(node);
    if (parent && parent.children.push(node) === asCount(parent.element.childCount)) unfinished.pop();
    if (asCount(element.childCount) > 0) unfinished.push(node);
    else if (element.physicalType !== undefined) chunk++;
  }
  for (const { children } of nodes.filter((node) => node.children.length > 1))
    for (const [index, name] of distinctNames(children).entries()) children[index].name = name;
  return unfinished.length === 0 ? nodes[0] : undefined;
}

export interface Levels {
  readonly definition: number;
  readonly repetition: number;
}

/** What has pages of its own: a flat column, or one of the values inside a nested one. */
export interface Leaf {
  /** The names that lead to it, joined by dots. */
  readonly path: string;
  readonly type: DataType;
  readonly layout: ValueLayout;
  /** False if it has an annotation that is not understood, which may give its values another order. */
  readonly isAsAnnotated: boolean;
  readonly highest: Levels;
  /** Its place among a row group's chunks. */
  readonly chunk: number;
}

/** The shape of a value: see kernels/layout/parquet.ts. */
export interface Nesting {
  readonly kind: number;
  readonly defined: number;
  readonly least: number;
  readonly repetition: number;
  readonly inner: readonly Nesting[];
}

/** A top-level column. */
export type SchemaColumn = { readonly name: string } & (
  | { readonly type: DataType; readonly root: Nesting; readonly leaves: readonly Leaf[] }
  | { readonly unsupported: string }
);

/** The unit that the INT96 timestamps of a leaf are read in. */
export type Int96Unit = (path: string) => TimeUnit;

/** What decides a leaf's type besides the schema. */
interface Advice {
  readonly int96Unit: Int96Unit;
  readonly arrowHints: readonly ArrowHint[];
}

interface Place extends Levels {
  readonly path: string;
  readonly depth: number;
}

interface Value {
  readonly type: DataType;
  readonly part: Nesting;
}

/** Unwinds the reading of one column. */
class Unsupported extends Error {}

function inside(place: Place, { name }: SchemaNode): Place {
  return { ...place, path: `${place.path}.${name}` };
}

function deeper(place: Place): Place {
  if (place.depth === MAX_NESTING) throw new Unsupported(`it is nested more than ${MAX_NESTING} deep`);
  return { ...place, depth: place.depth + 1 };
}

function partAt({ definition, repetition }: Place, kind: number, inner: readonly Value[]): Nesting {
  return { kind, defined: definition, least: definition, repetition, inner: inner.map(({ part }) => part) };
}

/** Reads one column's tree by the rules of the format's LogicalTypes.md, older shapes included. */
class ColumnReader {
  readonly leaves: Leaf[] = [];
  readonly #advice: Advice;

  constructor(advice: Advice) {
    this.#advice = advice;
  }

  field(node: SchemaNode, place: Place): Value {
    if (isRepeated(node)) return this.#list(place, (item) => this.#value(node, item));
    const definition = place.definition + Number(node.element.repetition === Repetition.optional);
    const { type, part } = this.#value(node, { ...place, definition });
    return { type, part: { ...part, least: place.definition } };
  }

  /** What a node holds, whatever its own repetition. */
  #value(node: SchemaNode, place: Place): Value {
    const { children, element } = node;
    if (children.length === 0) return this.#leaf(node, place);
    const [repeated] = children;
    if (children.length === 1 && isRepeated(repeated)) {
      const logical = named(LOGICAL_TYPE, element.logicalType);
      const converted = element.convertedType;
      const fields = repeated.children.length;
      if (logical.list || converted === ConvertedType.list) {
        return this.#list(place, (item) => this.#item(node, inside(item, repeated)));
      }
      const isMap = logical.map || converted === ConvertedType.map || converted === ConvertedType.mapKeyValue;
      if (isMap && (fields === 1 || fields === 2)) return this.#map(repeated, inside(place, repeated));
    }
    const members = children.map((child) => this.field(child, inside(deeper(place), child)));
    const fields = members.map(({ type }, index) => ({ name: children[index].name, type }));
    return {
      type: withAnnotation({ kind: "struct", members: fields }, element),
      part: partAt(place, STRUCT_PART, members),
    };
  }

  #leaf({ element, chunk }: SchemaNode, place: Place): Value {
    const { path, definition, repetition } = place;
    if (element.physicalType === undefined) throw new Unsupported("it has a struct without fields");
    const leaf = describeLeaf(element, () => this.#advice.int96Unit(path));
    if (typeof leaf === "string") throw new Unsupported(leaf);
    const type = withHint(withAnnotation(leaf.type, element), this.#advice.arrowHints[chunk]);
    this.leaves.push({ ...leaf, type, path, highest: { definition, repetition }, chunk });
    return { type, part: partAt(place, LEAF_PART, []) };
  }

  #list(place: Place, readItem: (place: Place) => Value): Value {
    const repetition = place.repetition + 1;
    const item = readItem({ ...deeper(place), definition: place.definition + 1, repetition });
    return {
      type: { kind: "list", item: item.type },
      part: partAt({ ...place, repetition }, LIST_PART, [item]),
    };
  }

  /** In older files the repeated field is the item itself, and not a wrapper around it. */
  #item({ name, children: [repeated] }: SchemaNode, place: Place): Value {
    const [first, second] = repeated.children;
    const isItem =
      !first || second || isRepeated(first) || ["array", `${name}_tuple`].includes(repeated.name);
    return isItem ? this.#value(repeated, place) : this.field(first, inside(place, first));
  }

  /** One without values is a list of its keys. */
  #map({ children: [keyNode, valueNode] }: SchemaNode, place: Place): Value {
    let type: DataType | undefined;
    const list = this.#list(place, (entry) => {
      const key = this.field(keyNode, inside(entry, keyNode));
      if (!valueNode) return key;
      const value = this.field(valueNode, inside(entry, valueNode));
      type = { kind: "map", key: key.type, value: value.type };
      // Some writers declare keys optional, but none may be null.
      const presentKey = { ...key, part: { ...key.part, least: key.part.defined } };
      return { type, part: partAt(entry, STRUCT_PART, [presentKey, value]) };
    });
    return { ...list, type: type ?? list.type };
  }
}

export function readSchema(elements: readonly SchemaElement[], advice: Advice): SchemaColumn[] | undefined {
  return readTree(elements)?.children.map((node) => {
    const { name } = node;
    const reader = new ColumnReader(advice);
    try {
      const { type, part } = reader.field(node, { path: name, depth: 0, definition: 0, repetition: 0 });
      return { name, type, root: part, leaves: reader.leaves };
    } catch (thrown) {
      if (!(thrown instanceof Unsupported)) throw thrown;
      return { name, unsupported: thrown.message };
    }
  });
}
