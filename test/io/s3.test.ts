import { describe, expect, onTestFinished, test, vi } from "vitest";
import { S3Client } from "../../io/s3/client.ts";
import { partBytes } from "../../io/s3/upload.ts";
import { Engine } from "../../src/index.ts";
import { guardedEngine } from "../support/engine.ts";
import { folderIn, KEYS, mockS3, s3Error, withoutBackOff } from "../support/s3.ts";

const MiB = 2 ** 20;
const { SPILLWAY_TEST_S3: REAL } = process.env;
const SERVERS = {
  "the mock": mockS3,
  ...(REAL && { "a real server": async () => ({ options: { endpoint: REAL } }) }),
};

const csv = (id) => `id\n${id}\n`;
const numbered = (names) => Object.fromEntries(names.map((name, index) => [name, csv(index)]));
const failureOf = (work) =>
  work.then(
    () => expect.unreachable(),
    (error) => error,
  );

/** Over two parts as text. */
function* longRows(rows = 11_000, failure = undefined) {
  for (let id = 0; id < rows; id++) yield { id, half: id % 2, text: `${id}`.padEnd(1000, "x") };
  if (failure) throw failure;
}

async function setUp(server = mockS3(), s3Options = {}, options = {}) {
  const s3 = await server;
  const engine = await guardedEngine({
    memoryLimit: "16MiB",
    s3: { ...s3.options, ...s3Options },
    ...options,
  });
  const folder = folderIn(s3.options);
  const idsOf = async (name, read) =>
    (
      await engine
        .read(folder.root + name, { hivePartitioning: false, ...read })
        .select("id")
        .toArray()
    ).map(({ id }) => id);
  return { s3, engine, idsOf, ...folder };
}

function stubEnv(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

describe.each(Object.entries(SERVERS))("S3, as %s has it,", (_, start) => {
  test.each(["parquet", "arrow", "csv", "ndjson.gz"])("takes and gives back %s", async (extension) => {
    const { engine, root, keys } = await setUp(start(), {}, { threads: 1 });
    const rows = Array.from({ length: 3000 }, (_, id) => ({ id, name: `name ${id}` }));
    await engine.from(rows).write(`${root}t.${extension}`);
    expect(await engine.read(`${root}t.${extension}`).toArray()).toEqual(rows);
    expect(await keys()).toEqual([`t.${extension}`]);
    engine.expectEmpty();
  });

  test("keeps every character of a key", async () => {
    const { engine, root, keys, idsOf } = await setUp(start());
    const names = [
      "a b",
      "a+b",
      "a%20b",
      "100%",
      "a?b",
      "a#b",
      "é 日本😀",
      "a&<b>'\"",
      "[1] {a,b} (c)*",
      "a=b;c:~!",
    ]
      .map((name) => `${name}.csv`)
      .sort();
    for (const [id, name] of names.entries()) await engine.from([{ id }]).write(`${root}x +y/${name}`);
    expect(await keys()).toEqual(names.map((name) => `x +y/${name}`));
    for (const [id, name] of names.entries()) expect(await idsOf(`x +y/${name}`), name).toEqual([id]);
    for (const all of ["x +y", "x*/*.csv"]) expect(await idsOf(all)).toEqual([...names.keys()]);
  });

  test("has folders and globs as a disk does", async () => {
    const { put, idsOf } = await setUp(start());
    const data = [
      "t/2025/a.csv",
      "t/2026/a.csv",
      "t/2026/b.csv",
      "t/2026/deep/c.csv",
      "t/_k=1/d.csv",
      "t/e.csv",
      "t2/[x]/f.csv",
    ];
    await put(
      numbered([...data, "t/_temporary/g.csv", "t/.h.csv", "t/_SUCCESS", "t/README.md", "t/2025_$folder$"]),
    );
    await put({ "t/empty/": "", "marks/_SUCCESS": "" });
    const expected = {
      t: [0, 1, 2, 3, 4, 5],
      "t/": [0, 1, 2, 3, 4, 5],
      "t/*.csv": [5],
      "t/*/*.csv": [0, 1, 2, 4],
      "t/202?/a.csv": [0, 1],
      "t/**/[ac].csv": [0, 1, 3],
      "t/{2025,2026/deep,2025}/*": [0, 3],
      "t/_temp*/*.csv": [7],
      "t2/[x]": [6],
      "t2/[x]/*.csv": [6],
    };
    for (const [pattern, ids] of Object.entries(expected)) expect(await idsOf(pattern), pattern).toEqual(ids);
    const refused = {
      "t/*.tsv": "No file matches",
      "t/none.csv": "does not exist",
      marks: "holds no data files",
    };
    for (const [pattern, words] of Object.entries(refused))
      await expect(idsOf(pattern)).rejects.toMatchObject({
        code: "INVALID_INPUT",
        message: expect.stringContaining(words),
      });
  });

  test.each([
    ["_delta_log/0.json", "Delta"],
    ["metadata/v1.metadata.json", "Iceberg"],
  ])("refuses a table with %s", async (log, format) => {
    const { put, idsOf } = await setUp(start());
    await put(numbered(["plain/k=1/a.csv", "plain/metadata/b.csv", "t/k=1/a.csv", `t/${log}`]));
    for (const pattern of ["", "t", "t/k=1", "t/k=*/a.csv", "t/*/*.csv", "*/k=1/*.csv"])
      await expect(idsOf(pattern), pattern).rejects.toThrow(`${format} table`);
    expect(await idsOf("t/k=1/a.csv")).toEqual([2]);
    expect(await idsOf("p*/**")).toEqual([0, 1]);
  });

  test("takes a result in parts that the limit cannot hold", async () => {
    const { engine, root, openUploads } = await setUp(start(), {}, { memoryLimit: "8MiB" });
    const { spilledBytes } = await engine.from(() => longRows()).write(`${root}t.csv`);
    expect(spilledBytes).toBeGreaterThan(0);
    const sql = "select count(distinct id) as n from $1 where text = rpad(id::text, 1000, 'x')";
    expect(await engine.sql(sql, [engine.read(`${root}t.csv`)]).toArray()).toEqual([{ n: 11_000 }]);
    expect(await openUploads()).toBe(0);
    engine.expectEmpty();
  });

  test("keeps the old object, and no upload, when a write fails", async () => {
    const { engine, root, put, idsOf, openUploads } = await setUp(start());
    await put({ "t.csv": csv(7) });
    const failure = new Error("the source broke");
    await expect(engine.from(() => longRows(20_000, failure)).write(`${root}t.csv`)).rejects.toBe(failure);
    expect([await idsOf("t.csv"), await openUploads()]).toEqual([[7], 0]);
    engine.expectEmpty();
  });

  test("takes partitions, with each value of existing", async () => {
    const { engine, root, put, keys } = await setUp(start());
    const write = (rows, existing) =>
      engine
        .from(
          rows.map(([k, id]) => ({ k, id })),
          { schema: { k: "string", id: "int32" } },
        )
        .write(`${root}t`, { partitionBy: "k", existing });
    const rows = async () => (await engine.read(`${root}t`).sort("id").toArray()).map(({ k, id }) => [k, id]);
    await write([]);
    expect([await keys(), await rows()]).toEqual([["t/_no_rows"], []]);
    await write([
      ["a b/+", 1],
      [null, 2],
    ]);
    await expect(write([["c", 3]])).rejects.toMatchObject({ code: "OUTPUT_IO" });
    await write(
      [
        ["a b/+", 3],
        ["c", 4],
      ],
      "append",
    );
    await write([], "append");
    expect(await rows()).toEqual([
      ["a b/+", 1],
      [null, 2],
      ["a b/+", 3],
      ["c", 4],
    ]);
    await write([["a b/+", 5]], "replacePartitions");
    expect(await rows()).toEqual([
      [null, 2],
      ["c", 4],
      ["a b/+", 5],
    ]);
    await put({ "t/_SUCCESS": "", "t/k=<&>/part-0.parquet": "" });
    await write([["d", 6]], "replace");
    expect(await keys()).toEqual([expect.stringMatching(/^t\/k=d\/part-[\w-]+\.parquet$/)]);
    await write([], "replace");
    expect(await keys()).toEqual(["t/_no_rows"]);
    await put({ "t/notes/mine.txt": "", file: "x" });
    await expect(write([["e", 7]], "replace")).rejects.toThrow(`it holds ${root}t/notes, which is not`);
    await expect(engine.from([{ k: 1, id: 1 }]).write(`${root}file`, { partitionBy: "k" })).rejects.toThrow(
      "it is a file",
    );
    engine.expectEmpty();
  });

  test("refuses a wrong key, and the error shows no secret", async () => {
    const { engine, root, idsOf } = await setUp(start(), {
      credentials: { ...KEYS, secretAccessKey: "hush" },
    });
    for (const work of [
      () => idsOf("t.csv"),
      () => engine.from(() => longRows(3000)).write(`${root}t.csv`),
    ]) {
      const { code, message } = await failureOf(work());
      expect(code).toBe("REMOTE_IO");
      expect(message).toMatch(/t\.csv: the server answered 403 Forbidden \(SignatureDoesNotMatch\)\.$/);
    }
    engine.expectEmpty();
  });
});

describe("reading S3", () => {
  test("sends // and .. as they are", async () => {
    const { engine, root, keys, idsOf } = await setUp();
    const names = ["a/../b.csv", "a/./b.csv", "a//b.csv"];
    for (const [id, name] of names.entries()) await engine.from([{ id }]).write(root + name);
    expect(await keys()).toEqual(names);
    expect([await idsOf("a/../*.csv"), await idsOf(names[1]), await idsOf("a")]).toEqual([[0], [1], [2]]);
  });

  test("lists only what can match, and opens a listed object with the request that reads it", async () => {
    const { s3, put, idsOf } = await setUp(mockS3({ pageKeys: 1000 }));
    await put(numbered(["y=1/m=1/a.csv", "y=1/m=2/a.csv", "y=2/m=1/a.csv", "z/m=1/a.csv"]));
    s3.requests.length = 0;
    expect(await idsOf("y=*/m=1/*.csv")).toEqual([0, 2]);
    const listed = s3.requests.flatMap(({ query }) =>
      query.delimiter ? query.prefix.replace(/.*?\//, "") : [],
    );
    expect(listed.sort()).toEqual(["y=", "y=1/m=1/", "y=2/m=1/"]);
    const reads = s3.requests.filter(({ key }) => key.endsWith("/a.csv"));
    expect(reads.map(({ headers }) => "if-match" in headers)).toEqual([true, true]);
  });

  test("downloads each of many objects once, for their samples and for the scan", async () => {
    const { s3, put, idsOf } = await setUp(mockS3({ pageKeys: 1000 }));
    await put(numbered(Array.from({ length: 100 }, (_, k) => `${k + 100}.csv`)));
    s3.requests.length = 0;
    expect(await idsOf("*.csv")).toEqual([...Array(100).keys()]);
    expect(s3.requests.filter(({ key }) => /\d\.csv$/.test(key))).toHaveLength(100);
  });

  test("lists many folders as one", async () => {
    const { s3, put, idsOf } = await setUp(mockS3({ pageKeys: 1000 }));
    await put(numbered(Array.from({ length: 40 }, (_, k) => `k=${k + 10}/a.csv`)));
    expect(await idsOf("*/*.csv")).toEqual([...Array(40).keys()]);
    expect(s3.requests.filter(({ query }) => query["list-type"])).toHaveLength(2);
  });

  test("needs no right to list for a plain key", async () => {
    const { put, idsOf } = await setUp(mockS3({ mayList: false }));
    await put({ "t.csv": csv(1) });
    expect(await idsOf("t.csv")).toEqual([1]);
    for (const name of ["none.csv", "*.csv", ""])
      await expect(idsOf(name)).rejects.toMatchObject({
        code: "REMOTE_IO",
        message: expect.stringContaining("AccessDenied"),
      });
  });

  test("refuses an object that changed after it was listed", async () => {
    const { s3, put, idsOf } = await setUp();
    await put({ "t/a.csv": csv(1) });
    s3.alter = (serve, { key }) => {
      if (s3.objects.has(key)) s3.objects.set(key, Buffer.from(csv(2)));
      return serve();
    };
    await expect(idsOf("t/")).rejects.toMatchObject({
      code: "INVALID_INPUT",
      message: expect.stringContaining("changed"),
    });
  });
});

describe("writing to S3", () => {
  const isCompletion = ({ method, query }) => method === "POST" && "uploadId" in query;

  test("has parts that are equal at first, and reach 5 TiB within S3's limits", () => {
    const sizes = Array.from({ length: 10_000 }, (_, index) => partBytes(index + 1));
    expect([sizes[0], sizes[4999], Math.max(...sizes)]).toEqual([5 * MiB, 5 * MiB, 5120 * MiB]);
    expect(sizes.reduce((sum, size) => sum + size)).toBeGreaterThan(5 * 2 ** 40);
  });

  test.each([
    ["InternalError", 1, undefined],
    ["InvalidPart", 0, "REMOTE_IO"],
  ])("sees %s inside a 200", async (code, objects, outcome) => {
    withoutBackOff();
    const { s3, engine, root } = await setUp();
    const answers = [s3Error(200, code)];
    s3.alter = (serve, request) => (isCompletion(request) && answers.pop()) || serve();
    const written = engine.from(() => longRows(6000)).write(`${root}t.csv`);
    expect(
      await written.then(
        () => undefined,
        (error) => error.code,
      ),
    ).toBe(outcome);
    expect([s3.objects.size, s3.uploads.size]).toEqual([objects, 0]);
  });

  test("ends an upload whose id was lost, and not those of others", async () => {
    withoutBackOff();
    const { s3, engine, root } = await setUp();
    const key = `${root.replace("s3://test/", "")}t.csv`;
    s3.uploads.set("older", { key, parts: [], at: new Date(0) });
    s3.uploads.set("busy", { key, parts: [Buffer.alloc(1)], at: new Date(Date.now() + 1000) });
    s3.alter = (serve, _, number) => (number === 1 ? serve() && null : serve());
    await engine.from(() => longRows(6000)).write(`${root}t.csv`);
    expect([[...s3.objects.keys()], [...s3.uploads.keys()]]).toEqual([[key], ["older", "busy"]]);
  });

  test("ends a failed upload only after its last part, which would else be stored", async () => {
    const { s3, engine, root } = await setUp();
    const events = [];
    let refuseFirst = null;
    const refusal = new Promise((resolve) => {
      refuseFirst = () => resolve(s3Error(403, "AccessDenied"));
    });
    s3.alter = async (serve, { method, query }) => {
      if (query.partNumber === "1") return refusal;
      if (query.partNumber === "2") {
        refuseFirst();
        await new Promise((resolve) => setTimeout(resolve, 100));
      }
      events.push(method);
      return serve();
    };
    await expect(engine.from(() => longRows(6000)).write(`${root}t.csv`)).rejects.toThrow("AccessDenied");
    expect(events).toEqual(["POST", "PUT", "DELETE"]);
  });

  test("deletes old objects a thousand at a time, and says so if some stay", async () => {
    const { s3, engine, root } = await setUp(mockS3({ pageKeys: 1000 }));
    for (let k = 0; k < 1001; k++) s3.objects.set(`t/k=${k}/part-0.parquet`, Buffer.alloc(0));
    const write = () =>
      engine.from([{ k: 1, id: 1 }]).write("s3://test/t", { partitionBy: "k", existing: "replace" });
    await write();
    expect(s3.objects.size, root).toBe(1);
    const body = Buffer.from(
      "<DeleteResult><Error><Key>x</Key><Code>AccessDenied</Code></Error></DeleteResult>",
    );
    s3.alter = (serve, { query }) => ("delete" in query ? { status: 200, body } : serve());
    await expect(write()).rejects.toThrow(/are written, but old ones may be left.*AccessDenied/);
  });
});

describe("the option s3", () => {
  test("calls a function for credentials once, and again when they have expired", async () => {
    withoutBackOff();
    let calls = 0;
    const credentials = async () => ({
      ...KEYS,
      sessionToken: `token ${++calls}`,
      expiration: new Date(Date.now() + 3_600_000),
    });
    const { s3, put, idsOf } = await setUp(mockS3(), { credentials });
    await put(numbered(["a.csv", "b.csv", "c.csv"]));
    for (const expected of [1, 1, 2, 2]) {
      s3.token = `token ${expected}`;
      await Promise.all([idsOf("*.csv"), idsOf("a.csv")]);
      expect(calls).toBe(expected);
    }
    const now = Date.now;
    const clock = vi.spyOn(Date, "now").mockImplementation(() => now() + 3_400_000);
    onTestFinished(() => clock.mockRestore());
    [s3.token, s3.requests.length] = ["token 3", 0];
    await idsOf("a.csv");
    expect(new Set(s3.requests.map(({ headers }) => headers["x-amz-security-token"]))).toEqual(
      new Set([s3.token]),
    );
  });

  test("passes on the function's error, and does not keep it", async () => {
    const [failure, answers] = [new Error("no role"), [KEYS, { secretAccessKey: "hush" }]];
    let isFirst = true;
    const credentials = async () => (isFirst ? Promise.reject(failure) : answers.pop());
    const { put, idsOf } = await setUp(mockS3(), { credentials });
    await put({ "t.csv": csv(1) });
    await expect(idsOf("t.csv")).rejects.toBe(failure);
    isFirst = false;
    await expect(idsOf("t.csv")).rejects.toThrow("must give { accessKeyId, secretAccessKey } as strings.");
    expect(await idsOf("t.csv")).toEqual([1]);
  });

  test("defaults to the environment, and to unsigned requests", async () => {
    const s3 = await mockS3({
      region: "eu-north-1",
      token: "hush",
      objects: new Map([["t.csv", Buffer.from(csv(1))]]),
    });
    stubEnv({
      AWS_ENDPOINT_URL_S3: s3.options.endpoint,
      AWS_REGION: "",
      AWS_DEFAULT_REGION: s3.region,
      AWS_ACCESS_KEY_ID: KEYS.accessKeyId,
      AWS_SECRET_ACCESS_KEY: KEYS.secretAccessKey,
      AWS_SESSION_TOKEN: s3.token,
    });
    const query = (await guardedEngine({ memoryLimit: "16MiB" })).read(new URL("s3://test/t.csv"));
    expect([await query.toArray(), s3.requests.length]).toEqual([[{ id: 1 }], 2]);
    s3.token = "newer";
    await expect(query.toArray()).rejects.toThrow(/400 Bad Request \(ExpiredToken\)\.$/);
    vi.stubEnv("AWS_ACCESS_KEY_ID", "");
    await expect(query.toArray()).rejects.toThrow("No credentials were given");
    s3.isPublic = true;
    expect(await query.toArray()).toEqual([{ id: 1 }]);
  });

  test("learns a bucket's region and the server's time once, and goes to no host that an answer names", async () => {
    withoutBackOff();
    const [{ s3, engine, root, idsOf }, elsewhere] = [
      await setUp(mockS3({ region: "eu-west-2", clockAhead: 7_200_000 })),
      await mockS3(),
    ];
    const moved = s3Error(301, "PermanentRedirect", { Endpoint: new URL(elsewhere.options.endpoint).host });
    const headers = { "x-amz-bucket-region": "eu-west-1", location: elsewhere.options.endpoint };
    s3.alter = (serve, _, number) => (number === 1 ? { ...moved, headers } : serve());
    await engine.from([{ id: 1 }]).write(`${root}t.csv`);
    expect(await idsOf("t.csv")).toEqual([1]);
    const regions = s3.requests.map(({ headers }) => headers.authorization.split("/")[2]);
    expect([regions, elsewhere.requests]).toEqual([
      ["us-east-1", "eu-west-1", ...Array(4).fill("eu-west-2")],
      [],
    ]);
  });

  test.each([
    [{ region: "eu-west-1" }, "data", "https://data.s3.eu-west-1.amazonaws.com/a%20b/../c"],
    [{ region: "eu-west-1" }, "my.data", "https://s3.eu-west-1.amazonaws.com/my.data/a%20b/../c"],
    [
      { region: "cn-north-1", forcePathStyle: true },
      "data",
      "https://s3.cn-north-1.amazonaws.com.cn/data/a%20b/../c",
    ],
    [{ endpoint: "http://store.test:9000/s3/" }, "data", "http://store.test:9000/s3/data/a%20b/../c"],
    [{ endpoint: "https://store.test", forcePathStyle: false }, "data", "https://data.store.test/a%20b/../c"],
    [{ endpoint: "http://[::1]:9000", forcePathStyle: false }, "data", "http://[::1]:9000/data/a%20b/../c"],
  ])("%j has the bucket %s at %s", (options, bucket, expected) => {
    stubEnv({ AWS_ENDPOINT_URL_S3: "", AWS_ENDPOINT_URL: "" });
    const { origin, path } = new S3Client(options).requestFor({ method: "GET", bucket, key: "a b/../c" });
    expect(origin + path).toBe(expected);
  });

  test.each([
    [() => new Engine({ s3: { endpoint: "http://me:hush@store.test" } }), "s3.endpoint must be"],
    [() => new Engine({ s3: { credentials: { secretAccessKey: "hush" } } }), "s3.credentials must be"],
    [() => new Engine({ s3: { region: "store.test/" } }), "s3.region must be"],
    [() => new Engine({ s3: { regoin: "x" } }), '"region"'],
    [() => new Engine().read("s3://me:hush@test/t.csv"), "s3://bucket/key"],
  ])("is checked, and an error shows no secret: %#", (make, words) => {
    expect(make).toThrow(words);
    expect(make).not.toThrow("hush");
  });
});
