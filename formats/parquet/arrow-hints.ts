// Writers of Arrow data leave its schema in the footer, for what Parquet's types cannot say.
import { MAX_COLUMNS } from "../../columns/limits.ts";
import { type DataType, type Metadata, TIME_UNITS, type TimeUnit } from "../../columns/types.ts";
import { FlatTable } from "../arrow/flat-table.ts";
import { readFrame, viewOf } from "../arrow/framing.ts";
import { MalformedIpc } from "../arrow/malformed.ts";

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
export function withHint(type: DataType, { durationUnit, timezone }: ArrowHint = {}): DataType {
  if (durationUnit && type.kind === "int" && type.bits === 64 && type.signed)
    return { kind: "duration", unit: durationUnit };
  return timezone && type.kind === "timestamp" && type.timezone ? { ...type, timezone } : type;
}
