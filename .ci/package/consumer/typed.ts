import type { Table } from "apache-arrow";
import { col, Engine, type Query, type QueryStats, sum } from "spillway";
import { SparkEngine } from "spillway/spark";

export const engine = new Engine({ memoryLimit: "16MiB" });
const sales = engine.from([{ shop: "north", price: 1.5 }]);
const totals = sales
  .filter(col("price").gt(1))
  .groupBy("shop")
  .aggregate({ total: sum("price") });

export const query: Query<{ shop: string; price: number }> = sales;
export const rows: Promise<{ shop: string; total: number | null }[]> = totals.toArray();
export const table: Promise<Table> = totals.toTable();
export const stats: Promise<QueryStats> = totals.write(process.stdout, { format: "csv" });

// @ts-expect-error: a misspelt column shows that the types have not decayed to `any`.
sales.sort("prize");

export const onSpark: Engine = new SparkEngine("sc://localhost");
