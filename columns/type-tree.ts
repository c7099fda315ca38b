// A type as a tree of nodes in the pool, which kernels walk to convert nested values.

import * as layout from "../kernels/layout/batch.ts";
import { total } from "../memory/sizes.ts";
import type { Machine } from "../runtime/machine.ts";
import {
  childrenOf,
  type DataType,
  fractionDigitsOf,
  type IntervalUnit,
  isNested,
  type Member,
  storageOf,
  type TimeUnit,
} from "./types.ts";

export const KINDS: Record<DataType["kind"], number> = {
  null: layout.KIND_NULL,
  bool: layout.KIND_BOOL,
  int: layout.KIND_INT,
  float: layout.KIND_FLOAT,
  decimal: layout.KIND_DECIMAL,
  date: layout.KIND_DATE,
  timestamp: layout.KIND_TIMESTAMP,
  time: layout.KIND_TIME,
  duration: layout.KIND_DURATION,
  string: layout.KIND_STRING,
  binary: layout.KIND_BINARY,
  uuid: layout.KIND_UUID,
  interval: layout.KIND_INTERVAL,
  wideDecimal: layout.KIND_WIDE_DECIMAL,
  list: layout.KIND_LIST,
  map: layout.KIND_MAP,
  struct: layout.KIND_STRUCT,
  union: layout.KIND_UNION,
};

export const INTERVAL_BYTES: Record<IntervalUnit, number> = { months: 4, dayTime: 8, monthDayNano: 16 };

export function detailOf(type: DataType): number {
  if (type.kind === "interval") return INTERVAL_BYTES[type.unit];
  if ("unit" in type) return fractionDigitsOf(type.unit);
  return "scale" in type ? type.scale : 0;
}

/** A member and all below it, each before its children. This is the order of a tree's nodes. */
export function nodesOf(member: Member): Member[] {
  return [member, ...(isNested(member.type) ? childrenOf(member.type).flatMap(nodesOf) : [])];
}

/** At any depth. */
export function timestampUnitsIn(type: DataType): TimeUnit[] {
  return nodesOf({ name: "", type }).flatMap((node) =>
    node.type.kind === "timestamp" ? node.type.unit : [],
  );
}

export function typeTreeBytes(member: Member): number {
  return total(nodesOf(member), ({ name }) => layout.NODE_SIZE + Buffer.byteLength(name));
}

/** Writes a column's type as kernels read it, with its root at `address`. See kernels/layout/batch.ts. */
export function storeTypeTree(
  machine: Pick<Machine, "bytes" | "setU32">,
  root: Member,
  address: number,
): void {
  let nextName = address + nodesOf(root).length * layout.NODE_SIZE;
  const store = ({ name, type }: Member, node: number): number => {
    const children = isNested(type) ? childrenOf(type) : [];
    const end = children.reduce((child, member) => store(member, child), node + layout.NODE_SIZE);
    const nameBytes = Buffer.from(name);
    machine.bytes(nextName, nameBytes.length).set(nameBytes);
    machine.setU32(node + layout.NODE_KIND, KINDS[type.kind]);
    machine.setU32(node + layout.NODE_STORAGE, storageOf({ type }));
    machine.setU32(node + layout.NODE_DETAIL, detailOf(type));
    machine.setU32(node + layout.NODE_CHILD_COUNT, children.length);
    machine.setU32(node + layout.NODE_END, end);
    machine.setU32(node + layout.NODE_NAME, nextName);
    machine.setU32(node + layout.NODE_NAME_LENGTH, nameBytes.length);
    machine.setU32(node + layout.NODE_IS_ZONED, type.kind === "timestamp" && type.timezone ? 1 : 0);
    nextName += nameBytes.length;
    return end;
  };
  store(root, address);
}
