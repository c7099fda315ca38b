export const SMALL_ROWS = 1000;

export interface Sale {
  id: number;
  region: string;
  price: number;
}

/** Prices are whole quarters, so their sums are exact in any order. */
export function sales(): Sale[] {
  return Array.from({ length: SMALL_ROWS }, (_, id) => ({
    id,
    region: `region ${(id * 7) % 20}`,
    price: ((id * 31) % 401) / 4,
  }));
}

export function smallSql(table: string): string {
  return `select region, sum(price) as total from ${table} where price > 10 group by region order by total desc, region`;
}

export const WAYS = {
  objects: "from objects",
  parquet: "from Parquet",
  sql: "from Parquet, as SQL",
};

export interface SmallCase {
  way: keyof typeof WAYS;
  file: string;
  objects: Sale[];
}

/** Runs the query from its input to an array of objects. Nothing but the engine is kept between runs. */
export type RunQuery = () => Promise<unknown[]>;
