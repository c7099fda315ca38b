import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { writeParquet } from "../../../bench/data/files.ts";
import { LINEITEM, ORDERS } from "../../../bench/data/tpch.ts";
import { sqlString, withDuckDb } from "../../../bench/support.ts";

const EVENTS = gzipSync('{"kind":"view"}\n{"kind":"click"}\n{"kind":"view"}\n');

const TEXT_FILES = {
  "package.json": '{ "type": "module" }',
  "customers.csv": "customerId;country\n1;Kenya\n2;Peru\n",
  "orders/1.csv": "customer,price\nAda,150\nAda,250\nBo,50\n",
  "events.ndjson.gz": EVENTS,
  "logs/app/1.ndjson.gz": EVENTS,
  "2025.csv": "zip,price\n02134,1.5\n",
  "2026.csv": "zip,price\n10001,2.25\n",
  "sales.csv": "day,amount\n01/02/2026,NA\n31/01/2026,7\n",
  "export.csv":
    "Sales in March\n\nday;amount\n01.03.2026;2,5\n02.03.2026;NA\n03.03.2026;1;oops\n04.03.2026;7\n",
  "people.csv": "name,email\nAda,ada@example.com\nBo,bo@example.com\nA. L.,ADA@example.com \n",
  "monday.csv": "id,stock\n1,5\n2,6\n3,7\n",
  "tuesday.csv": "id,stock\n1,5\n2,9\n",
  "trades.csv": "symbol,time\nA,25\n",
  "quotes.csv": "symbol,time,price\nA,30,3\nA,20,2\nA,10,1\nB,24,9\n",
  "visits.csv": "id,url\n1,https://example.com/a\n",
  "requests.csv": `visitor,moment,path,ms
ada,2026-03-01T10:00:00,/a,10
ada,2026-03-01T10:20:00,/a,20
ada,2026-03-01T11:00:00,/b,5
bo,2026-03-01T10:50:00,/a,30
`,
  "posts.ndjson": '{"user":{"city":"Oslo"},"tags":["a","b"]}\n{"user":{"city":"Oslo"},"tags":["b"]}\n',
  "report.sql": "select count(*) as orders from 'orders/*.parquet'",
};

const PARQUET_FILES = {
  "orders/1.parquet": `select *, orderDate as shipDate, 0.1 as discount, 2 as quantity
    from (values (1, 'paid', date '2026-02-01', 2000), (2, 'paid', date '2026-03-01', 30),
      (2, 'open', date '2025-03-01', 5)) as orders(customerId, status, orderDate, price)`,
  "sales.parquet":
    "from (values ('north', 1.50, 'late'), ('north', 2.25, null)) as sales(region, price, note)",
};

/** Fills a folder with the files that the examples name, and with the built package as a user has it. */
export async function writeFixtures(folder) {
  for (const [name, content] of Object.entries(TEXT_FILES)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  await withDuckDb(async (connection) => {
    for (const [name, sql] of Object.entries(PARQUET_FILES))
      await connection.run(`copy (${sql}) to ${sqlString(join(folder, name))}`);
  });
  for (const table of [LINEITEM, ORDERS])
    await writeParquet(table, { scale: 0.02, seed: 1 }, join(folder, `${table.name}.parquet`));
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(resolve("."), join(folder, "node_modules/spillway"), "junction");
  for (const name of ["dist", "scripts"]) symlinkSync(resolve(name), join(folder, name), "junction");
}
