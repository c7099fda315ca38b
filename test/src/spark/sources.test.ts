import { once } from "node:events";
import { createServer } from "node:net";
import { afterAll, expect, test } from "vitest";
import { SparkEngine } from "../../../src/spark/index.ts";

// Each is refused before the engine connects, or it would be REMOTE_IO.
const server = createServer((socket) => socket.destroy()).listen(0, "127.0.0.1");
await once(server, "listening");
const engine = new SparkEngine(`sc://127.0.0.1:${server.address().port}`);
afterAll(async () => {
  await engine.close();
  server.close();
});

const refusal = (words) => ({
  code: "INVALID_QUERY",
  message: expect.stringMatching(`^Spark cannot match .*${words}`),
});

test.each([
  ["data.parquet", "relative path"],
  ["/data/../a.csv", "relative path"],
])("a read of %s is refused", (path, words) =>
  expect(engine.read(path).toArray()).rejects.toMatchObject(refusal(words)),
);

test.each([
  ["/out.arrow", {}, "Arrow"],
  ["/out.csv", { bom: true }, "bom"],
  ["/out.csv.zst", {}, "zstd"],
  ["/out", {}, "uint8 in Parquet"],
  ["out", {}, "relative path"],
])("a write to %s with %j is refused", (path, options, words) =>
  expect(engine.from([{ n: 1 }], { schema: { n: "uint8" } }).write(path, options)).rejects.toMatchObject(
    refusal(words),
  ),
);

test("the caller's data is read no further than the limit", async () => {
  const text = "x".repeat(2 ** 16);
  function* endless() {
    for (;;) yield { text };
  }
  await expect(engine.from(endless()).toArray()).rejects.toMatchObject(refusal("32 MiB"));
});
