import { join } from "node:path";
import { count, type Query, sum } from "spillway";
import { BUILDERS } from "../tpch/builders.ts";
import type { Host } from "./probe.ts";

export function lineitem({ engine, files }: Host): Query {
  return engine.read(files.lineitem);
}

export function sorted(rows: Query): Query {
  return rows.sort("l_suppkey", "l_comment");
}

export function grouped(rows: Query): Query {
  return rows.groupBy("l_suppkey", "l_partkey", "l_orderkey").aggregate({ quantity: sum("l_quantity") });
}

export function joined(host: Host): Query {
  return BUILDERS.join({ lineitem: lineitem(host), orders: host.engine.read(host.files.orders) });
}

export function sale(id: number): { id: number; shop: string; price: number; at: Date } {
  return { id, shop: `shop ${id % 1000}`, price: (id * 7919) % 10_000, at: new Date(1000 * id) };
}

export function* sales(rows: number): Generator<ReturnType<typeof sale>> {
  for (let id = 0; id < rows; id++) yield sale(id);
}

export async function readAll(items: AsyncIterable<unknown>): Promise<void> {
  for await (const _ of items);
}

/** Between them they use the workers, the calling thread and Node's own thread pool. */
export function eightQueries(host: Host): Promise<unknown> {
  const { engine, files, folder, rows } = host;
  const part = lineitem(host).limit(rows);
  return Promise.all([
    sorted(part).write(join(folder, "sorted.parquet")),
    grouped(lineitem(host)).analyze(),
    joined(host).limit(rows).analyze(),
    engine.sql("select l_shipmode, count(*) from $1 group by 1", [lineitem(host)]).toArray(),
    engine.read(files.csv).groupBy("l_partkey").aggregate({ lines: count() }).analyze(),
    engine.from(sales(rows)).sort("price").analyze(),
    readAll(part.rows()),
    part.limit(Math.ceil(rows / 5)).write(join(folder, "part.csv.gz")),
  ]);
}
