// What the mock server takes on trust: the numbers of the fields, and how Spark answers.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { tableFromIPC } from "apache-arrow";
import { expect, onTestFinished, test, vi } from "vitest";
import { parseAddress } from "../../src/spark/client/address.ts";
import { Channel } from "../../src/spark/client/channel.ts";
import { Session } from "../../src/spark/client/session.ts";
import { cuttable } from "../support/mock-spark.ts";
import { bothEngines, verdictOn } from "../support/spark.ts";
import { temporaryFolder } from "../support/temporary-folder.ts";

const engines = bothEngines();
const address = parseAddress(process.env.SPARK_URL);
const { signal } = new AbortController();

function sessionAt(url = process.env.SPARK_URL) {
  const session = new Session(url);
  onTestFinished(() => session.close());
  return session;
}

async function* valuesOf(session, query) {
  for await (const { data } of session.execute({ root: { sql: { query } } }, signal))
    yield* tableFromIPC(data).getChildAt(0).toArray();
}

test("a result in chunks goes on after each cut", async () => {
  const { port, cut } = await cuttable(Number(address.endpoint.split(":").at(-1)));
  const query = "select int(id), repeat('x', 200 + int(id % 2)) from range(0, 200000, 1, 4)";
  let next = 0;
  for await (const id of valuesOf(sessionAt(`sc://127.0.0.1:${port}`), query)) {
    if (id !== next++) expect.fail(`Row ${next - 1} is ${id}.`);
    if (id % 60_000 === 0) cut();
  }
  expect(next).toBe(200_000);
});

test("a session that was dropped is opened again, with its settings", async () => {
  const calls = vi.spyOn(Channel.prototype, "call");
  onTestFinished(() => calls.mockRestore());
  const session = sessionAt();
  const sensitivity = async () => {
    for await (const value of valuesOf(session, "select a from values (1, 2) t(A, a)")) return value;
  };
  expect(await sensitivity()).toBe(2);
  const [, identity] = calls.mock.calls.find(([method]) => method === "Config");
  const channel = new Channel(address);
  onTestFinished(() => channel.close());
  // This is how a request looks to a server that was restarted.
  const stale = {
    ...identity,
    observedSessionId: identity.sessionId,
    plan: { root: { sql: { query: "select 1" } } },
  };
  await expect(channel.call("ExecutePlan", stale, signal)).rejects.toMatchObject({ isSessionLost: true });
  await channel.call("ReleaseSession", identity, signal);
  expect(await sensitivity()).toBe(2);
  expect(calls.mock.calls.filter(([method]) => method === "Config")).toHaveLength(2);
});

test("a query has Spark's plan and figures", async () => {
  const query = engines.spark.sql("select k, count(*) as n from (values (1), (1), (2)) t(k) group by k");
  expect(await query.explain()).toMatch(/Physical Plan.*HashAggregate/s);
  const rows = query.rows();
  for await (const _ of rows);
  expect(rows.stats.operators).toContainEqual(expect.objectContaining({ name: "HashAggregate", rows: 2 }));
});

test.each([
  ["a missing file", (folder) => `from '${folder}/none.parquet'`],
  ["a damaged file", (folder) => `from '${folder}/damaged.parquet'`],
  ["a division by zero", () => "select 1 % k from (values (1), (0)) t(k)"],
  ["an overflow", () => "select 9223372036854775807 + k from (values (1), (0)) t(k)"],
])("%s fails as it does here", async (_, textFor) => {
  const folder = temporaryFolder();
  writeFileSync(join(folder, "damaged.parquet"), "This is not Parquet.");
  await expect(engines.local.sql(textFor(folder)).toArray()).rejects.toThrow();
  expect(await verdictOn(engines, (engine) => engine.sql(textFor(folder)))).toBe("same");
});
