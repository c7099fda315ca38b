import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { Access } from "../../io/access.ts";
import { Engine } from "../../src/index.ts";
import { temporaryFolder } from "../support/engine.ts";
import { folderIn, mockS3 } from "../support/s3.ts";
import { webServer } from "../support/web-server.ts";

const CSV = Buffer.from("a\n1\n");
const ROWS = [{ a: 1 }];
const REFUSED = {
  code: "INVALID_QUERY",
  message: expect.stringMatching(/^SQL may not read .*option access/),
};

function engineWith(access, s3 = undefined) {
  const engine = new Engine({ memoryLimit: "16MiB", threads: 0, access, s3 });
  onTestFinished(() => engine.close());
  return engine;
}

function failureOf(query) {
  return query.toArray().then(
    () => ({ code: "none", message: "" }),
    ({ code, message }) => ({ code, message }),
  );
}

function tree() {
  const root = temporaryFolder();
  for (const folder of ["data/in", "data/files", "data/folders", "data-private"])
    mkdirSync(join(root, folder), { recursive: true });
  for (const file of ["data/in/x.csv", "data-private/payroll.csv"]) writeFileSync(join(root, file), CSV);
  const links = {
    "data/files/out.csv": "../../data-private/payroll.csv",
    "data/files/gone.csv": "../../data-private/gone.csv",
    "data/folders/out": "../../data-private",
    "data/circle.csv": "circle.csv",
    "data/inward.csv": "in/x.csv",
    current: "data",
  };
  for (const [path, target] of Object.entries(links)) symlinkSync(target, join(root, path));
  return root;
}

test("SQL reads what lies in an allowed folder, by whatever way it gets there", async () => {
  const root = tree();
  const paths = ["data/in/x.csv", "data/in", "data/in/*.csv", "data/inward.csv", "current/in/x.csv"];
  const roundabout = ["data/files/../in/x.csv", "data/../data/in/x.csv", "data/i?/../in/x.csv"];
  const near = relative(".", root);
  for (const allowed of [`${root}/data/`, pathToFileURL(`${root}/current`), `${near}/data`]) {
    const engine = engineWith([allowed]);
    for (const path of [...paths, ...roundabout])
      expect(await engine.sql(`from '${root}/${path}'`).toArray()).toEqual(ROWS);
    expect(await engine.sql(`from '${near}/data/in'`).toArray()).toEqual(ROWS);
    expect((await failureOf(engine.sql(`from '${root}/data/none.csv'`))).code).toBe("INVALID_INPUT");
  }
});

test("no path leads out of it, and a refusal shows nothing of what is there", async () => {
  const root = tree();
  const engine = engineWith([join(root, "data")]);
  const paths = `data-private data-private/*.csv data*/*.csv {data,data-private}/*.csv data/../data-private/p*
    data/{..,in}/data-private/*.csv data/.{.,x}/*/*.csv data/i?/../../*/*.csv data/files/out.csv data/files/*.csv
    data/files data/folders data/folders/out data/folders/*/*.csv data/folders/*/none.csv data/** data/circle.csv
    data/folders/out/../data/in/x.csv data/none/../files/out.csv`;
  for (const path of paths.split(/\s+/)) {
    const failure = await failureOf(engine.sql(`from '${root}/${path}'`));
    expect([path, failure]).toEqual([path, REFUSED]);
    expect(failure.message).not.toContain("payroll");
  }
  for (const [there, missing] of [
    ["data-private/payroll.csv", "data-private/gone.csv"],
    ["data/files/out.csv", "data/files/gone.csv"],
    ["data/folders/out/payroll.csv", "data/folders/out/gone.csv"],
    ["data-private/../data/in/x.csv", "gone/../data/in/x.csv"],
  ]) {
    const [one, other] = await Promise.all(
      [there, missing].map((path) => failureOf(engine.sql(`from '${root}/${path}'`))),
    );
    expect(one).toEqual(REFUSED);
    expect(one.message.replace(there, missing)).toBe(other.message);
  }
});

test("[] refuses every way to name a file, and leaves the caller's own queries", async () => {
  const path = join(tree(), "data/in/x.csv");
  const engine = engineWith([]);
  const readers = ["csv", "json", "ndjson", "parquet"].map((format) => `read_${format}('${path}')`);
  const tables = [
    `'${path}'`,
    `"${path}"`,
    `read_csv(['${path}'])`,
    `read_csv('${path}', all_varchar = true)`,
  ];
  for (const table of [...readers, ...tables])
    for (const verb of ["from", "describe", "summarize", "explain", "explain analyze from"])
      expect(await failureOf(engine.sql(`${verb} ${table}`))).toEqual(REFUSED);
  for (const given of [path, [path]])
    expect(await failureOf(engine.sql("from read_csv(?)", [given]))).toEqual(REFUSED);
  engine.register("t", engine.read(path));
  expect(await engine.sql("from t intersect from $1", [engine.read(path)]).toArray()).toEqual(ROWS);
});

test("a URL is refused before any request, unless a prefix allows it", async () => {
  const server = await webServer({ "public/x.csv": CSV, "public-not/x.csv": CSV });
  const { origin } = server;
  expect(await failureOf(engineWith(undefined).sql(`from '${origin}/public/x.csv'`))).toEqual(REFUSED);
  const engine = engineWith([`${origin}/public`]);
  const both = `from read_csv(['${origin}/public/x.csv', '${origin}/public-not/x.csv'])`;
  expect(await failureOf(engine.sql(both))).toEqual(REFUSED);
  expect(await failureOf(engine.sql("from 'package.json'"))).toEqual(REFUSED);
  expect(server.requests).toEqual([]);
  expect(await engine.sql(`select x.a from '${origin}/public/x.csv?to=b/c.d'`).toArray()).toEqual(ROWS);
});

test("each redirect is judged, even of a file whose footer an unrestricted read has cached", async () => {
  const server = await webServer({});
  const engine = engineWith([`${server.origin}/public/`]);
  const path = join(temporaryFolder(), "x.parquet");
  await engine.from(ROWS).write(path);
  server.files["private/x.parquet"] = server.files["public/x.parquet"] = readFileSync(path);
  const hops = {
    "/public/in.parquet": "/public/x.parquet",
    "/public/out.parquet": "/public/hop",
    "/public/hop": "/private/x.parquet?signature=hunter2",
  };
  server.alter = (usual, { url }) => (hops[url] ? { status: 302, headers: { location: hops[url] } } : usual);
  expect(await engine.sql(`from '${server.origin}/public/in.parquet'`).toArray()).toEqual(ROWS);
  const out = `${server.origin}/public/out.parquet`;
  expect(await engine.read(out).toArray()).toEqual(ROWS);
  server.requests.length = 0;
  const failure = await failureOf(engine.sql(`from '${out}'`));
  expect(failure).toEqual(REFUSED);
  expect(failure.message).not.toMatch(/hunter2|private/);
  expect(server.requests.map(({ url }) => url)).toEqual(["/public/out.parquet", "/public/hop"]);
  expect(await failureOf(engine.sql(`from $1 union all from '${out}'`, [engine.read(out)]))).toEqual(REFUSED);
});

test("a prefix of S3 allows the keys below it, and no other data is listed", async () => {
  const s3 = await mockS3();
  const folder = folderIn(s3.options);
  await folder.put({ "data/x.csv": CSV, "data-private/x.csv": CSV });
  const engine = engineWith([`${folder.root}data`], s3.options);
  s3.requests.length = 0;
  for (const path of ["data*/x.csv", "data/{..,x}/data-private/*.csv", ""])
    expect(await failureOf(engine.sql(`from '${folder.root}${path}'`))).toEqual(REFUSED);
  expect(s3.requests).toEqual([]);
  for (const path of ["data", "data/**"])
    expect(await engine.sql(`from '${folder.root}${path}'`).toArray()).toEqual(ROWS);
  const root = folder.root.replace("s3://test/", "");
  // Above a folder named "data", only a table's log is looked for, since rows that it has deleted must not be read.
  const asked = s3.requests.map(({ key, query }) => (query.prefix ?? key).replace(root, ""));
  expect(asked.filter((key) => !/^(data($|\/)|(_delta_log|metadata|\.hoodie)\/$)/.test(key))).toEqual([]);
});

test("a wildcard in a prefix of S3 stands for itself", async () => {
  const s3 = await mockS3();
  const folder = folderIn(s3.options);
  await folder.put({ "t[12]/own.csv": CSV, "t1/other.csv": CSV });
  const engine = engineWith([`${folder.root}t[12]`], s3.options);
  expect(await engine.sql(`from '${folder.root}t[12]/own.csv'`).toArray()).toEqual(ROWS);
  expect(await failureOf(engine.sql(`from '${folder.root}t[12]/*.csv'`))).toEqual(REFUSED);
});

// These are only judged: nothing is requested.
test.each([
  [
    "https://a.test/data",
    "HTTPS://A.test:443/data/x https://u:p@a.test/data/x?y=.. https://a.test/data/b%2Fc https://a.test/b/../data/x",
    true,
  ],
  [
    "https://a.test/data",
    "https://a.test/data-b/x https://a.test/Data/x http://a.test/data/x https://a.test:444/data/x",
    false,
  ],
  [
    "https://a.test/data/",
    "https://a.test/data/../x https://a.test/data/%2e%2E/x https://a.test/data/..%2fx https://a.test/data/..%5Cx",
    false,
  ],
  [
    "https://a.test/data/",
    "https://a.test/data/%252e%252e/x https://a.test/data/..;/x https://a.test/data\\..\\x",
    false,
  ],
  [
    "https://a.test",
    "https://a.test.b.test/x https://a.test@b.test/x https://a.test:1@b.test/x https://b.test#@a.test/",
    false,
  ],
  ["https://", "https://b.test/x", true],
  ["s3://b/data", "s3://b/data S3://b/data/*.csv s3://b/data/{x,y}.{csv,tsv} s3://b/data/a..b", true],
  [
    "s3://b/data",
    "s3://b/data* s3://b/data-b/x s3://b2/data/x s3://b/data/../x s3://b/data/.{.,x}/y s3://b/data/%2e%2e/x",
    false,
  ],
  ["s3://b", "s3://b2/x s3://b/../c/x s3://b@c/x", false],
])("under %s, %s are allowed: %s", async (prefix, addresses, isAllowed) => {
  for (const address of addresses.split(" ")) {
    const [{ status }] = await Promise.allSettled([new Access([prefix]).admit([address])]);
    expect([address, status === "fulfilled"]).toEqual([address, isAllowed]);
  }
});

test.each([["/data"], [[""]], [[1]], [["https://a.test/?key=hunter2"]], [["https://u:hunter2@a.test/"]]])(
  "access cannot be %j",
  (access) => {
    expect(() => new Engine({ access })).toThrow(/^(?!.*hunter2).*access must be/);
  },
);

test("no error, plan or name shows a secret of the text", async () => {
  const { origin } = await webServer({ "x.csv": CSV });
  const engine = engineWith([origin]);
  const url = `${origin.replace("//", "//ann:hunter2@")}/x.csv?signature=${"hunter2".repeat(20)}`;
  for (const text of [
    `select nothing from '${url}'`,
    `from '${url}' where nothing`,
    `select 1 from t t '${url}'`,
    `from '${url}`,
    `from "${url}" where nothing`,
    `from '${url}'\0`,
    `from read_csv('${url}', skip = '${url}')`,
    `from read_csv('${url}', headers = {'authorization': 'hunter2'})`,
    `from '${url.replace("x.csv", "none.csv")}'`,
    `from '${url.replace("http", "https")}'`,
  ])
    await expect(async () => engine.sql(text).toArray()).rejects.toThrow(/^(?!.*hunter)/s);
  for (const verb of ["explain", "explain analyze", "describe"]) {
    const rows = await engine
      .sql(`${verb} select sum((select max(a) from '${url}')) from '${url}'`)
      .toArray();
    expect(JSON.stringify(rows)).toMatch(/^(?!.*hunter).*x\.csv/);
  }
});
