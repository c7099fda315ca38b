import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import {
  hasScript,
  runCommand,
  runInShell,
  startCommand,
  startInTerminal,
} from "../../../support/command.ts";
import { KEYS, mockS3 } from "../../../support/s3.ts";
import { temporaryFolder } from "../../../support/temporary-folder.ts";
import { webServer } from "../../../support/web-server.ts";

const EXACT = "id,at\n9223372036854775807,2026-03-04T13:45:00.123456789\n";
const MANY = `zip\n${"10001\n".repeat(300_000)}`;
const LATE = `${MANY}02134\n`;

function folderWith(files) {
  const cwd = temporaryFolder();
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
  return cwd;
}

test("--help has examples, and --version the package's", async () => {
  const [help, version] = await Promise.all([runCommand(["--help"]), runCommand(["--version"])]);
  expect(help).toMatchObject({ status: 0, stdout: expect.stringContaining("Examples") });
  expect(version.stdout).toBe(`${JSON.parse(readFileSync("package.json", "utf8")).version}\n`);
});

test("values pass unchanged through a file, and through pipes of each binary format", async () => {
  const cwd = folderWith({ "in.csv": EXACT, "copy.sql": "\ufeff-- all of it\nselect * from stdin;\n" });
  const result = await runInShell(
    `spillway -f copy.sql -o out.parquet < in.csv && cat out.parquet |
      spillway "select * from read_parquet('/dev/stdin')" --format arrow | spillway -f copy.sql`,
    { cwd },
  );
  expect(result).toEqual({ status: 0, stdout: EXACT, stderr: "" });
});

test("a late type in a pipe is read rightly, however often the query names it", async () => {
  const query = "select zip from stdin where zip in (select min(zip) from '/dev/stdin')";
  expect(await runCommand([query], { input: LATE })).toEqual({
    status: 0,
    stdout: "zip\n02134\n",
    stderr: "",
  });
});

test("a pipe has no filename", async () => {
  const [off, on] = await Promise.all(
    [false, true].map((value) =>
      runCommand([`from read_csv('-', filename = ${value})`], { input: "a\n1\n" }),
    ),
  );
  expect(off.stdout).toBe("a\n1\n");
  expect(on.stderr).toContain("standard input has no name");
});

test("a pipe with no room for its copy, and then with a late type, names the flags that mend it", async () => {
  const args = ["--spill-limit", "0", "select min(zip) as zip from stdin"];
  const [full, failed, mended, allText] = await Promise.all([
    runCommand(args, { input: LATE }),
    runCommand([...args, "--stdin-once"], { input: LATE }),
    runCommand([...args, "--stdin-once", "--stdin-type", "zip=string"], { input: LATE }),
    runCommand(["--stdin-once", "select min(zip) as zip from read_csv('-', all_varchar = true)"], {
      input: LATE,
    }),
  ]);
  expect(full.stderr).toContain("pass --stdin-once");
  expect(failed).toMatchObject({ status: 1, stdout: "" });
  expect(failed.stderr).toMatch(/^spillway: .*standard input, line 300002.* --stdin-type zip=string\.\n$/);
  for (const { stdout } of [mended, allText]) expect(stdout).toBe("zip\n02134\n");
});

test("a limit does not wait for the end of a pipe", async () => {
  const { child, ended } = startCommand(["select * from stdin limit 1", "--format", "ndjson"]);
  child.stdin.write(MANY.repeat(3));
  expect(await ended).toEqual({ status: 0, stdout: '{"zip":10001}\n', stderr: "" });
});

test("a file on standard input is read from where the shell has come to", async () => {
  const cwd = folderWith({ "in.csv": "title\na\n1\n" });
  const { stdout } = await runInShell(`(read title; spillway "select * from stdin") < in.csv`, { cwd });
  expect(stdout).toBe("a\n1\n");
});

test("--stats is a tree on standard error, and --explain runs nothing", async () => {
  const cwd = folderWith({ "in.csv": MANY });
  const input = "select * from 'in.csv' order by zip";
  const [run, plan] = await Promise.all([
    runCommand(["-f", "-", "-m", "1MiB", "--threads", "0", "--stats", "-o", "out.tsv"], { cwd, input }),
    runCommand(["--explain", input, "-o", "never.csv", "--stdin-once"], { cwd }),
  ]);
  expect(run).toMatchObject({ status: 0, stdout: "" });
  expect(run.stderr).toMatch(/^Sort: zip +300,000 +[\d.]+ m?s +[\d.]+ KiB +[\d.]+ [KM]iB\n└ Scan: in.csv/m);
  expect(plan.stderr).toContain("--stdin-once did nothing");
  expect(plan.stdout).toMatch(/^Sort: zip \(~[\d,]+ rows\)\n {2}Scan/);
  expect(readdirSync(cwd)).toEqual(["in.csv", "out.tsv"]);
});

test("EXPLAIN is plain lines, DESCRIBE has every row, and a reader's options apply to a pipe", async () => {
  const input = `${Array.from({ length: 50 }, (_, place) => `c${place}`).join(";")}\n${"1;".repeat(49)}1\n`;
  const from = "from read_csv('-', delim = ';', types = {c25: 'VARCHAR'})";
  const [plan, row, columns] = await Promise.all([
    runCommand([`-- why\nexplain analyze select c1 ${from} order by 1`, "--stdin-once"], { input }),
    runCommand(["explain select 1", "--format", "csv"]),
    runCommand([`describe ${from}`, "--format", "table"], { input }),
  ]);
  expect(plan.stdout).toMatch(/^Sort: c1 \(1 row, .*\n {2}Scan: standard input.*\nWhole query: 1 row, .*\n$/);
  expect(row.stdout).toMatch(/^explain_key,explain_value\nphysical_plan,/);
  expect(columns.stdout).toMatch(/^c25 +│ VARCHAR .*\n50 rows\n$/ms);
});

test("any address may be read, and no output shows its secrets", async () => {
  const { origin } = await webServer({ "in.csv": Buffer.from(EXACT) });
  const url = `${origin.replace("//", "//ann:hunter2@")}/in.csv?signature=hunter2`;
  const results = await Promise.all([
    runCommand([`from '${url}'`, "--stats"]),
    runCommand([`select nothing from '${url}'`]),
    runCommand(["select 1", "-o", url]),
    runCommand(["-f", url]),
  ]);
  expect(results.map(({ status }) => status)).toEqual([0, 1, 2, 2]);
  expect(results[0].stdout).toBe(EXACT);
  expect(JSON.stringify(results)).not.toContain("hunter");
});

test("S3 is written and read by the usual variables", async () => {
  const s3 = await mockS3();
  const env = {
    AWS_ENDPOINT_URL: s3.options.endpoint,
    AWS_ACCESS_KEY_ID: KEYS.accessKeyId,
    AWS_SECRET_ACCESS_KEY: KEYS.secretAccessKey,
  };
  const line = `spillway "select range as n, n % 2 as odd from range(5)" -o s3://test/out --partition-by odd &&
    spillway "select sum(n) as n from 's3://test/out' where odd = 1"`;
  expect(await runInShell(line, { env })).toEqual({ status: 0, stdout: "n\n4\n", stderr: "" });
});

test("bad rows are skipped or padded by flags and by arguments, and counted", async () => {
  const input = "a,b\n1,2\n3\n4,5,6\n7,8\n";
  const from = "from read_csv('-', ignore_errors = true, null_padding = true)";
  const [flags, named, plan] = await Promise.all([
    runCommand(["from stdin", "--stdin-on-bad-row", "skip", "--stdin-pad-rows", "--stats"], { input }),
    runCommand([from], { input }),
    runCommand([`explain analyze ${from}`], { input }),
  ]);
  for (const { stdout } of [flags, named]) expect(stdout).toBe("a,b\n1,2\n3,\n7,8\n");
  expect(flags.stderr).toMatch(/\nbad rows skipped: 1\n$/);
  expect(plan.stdout).toMatch(/\nBad rows skipped: 1\n$/);
});

test("wrong usage is status 2, and a failed query 1 with no trace and no control character", async () => {
  const [usage, failure] = await Promise.all([
    runCommand(["-m", "lots", "select 1"]),
    runCommand(["select * from '\x1b[2J\n.csv'"]),
  ]);
  expect(usage).toMatchObject({ status: 2, stdout: "", stderr: expect.stringMatching(/^spillway: -m must/) });
  expect(failure).toMatchObject({ status: 1, stdout: "" });
  expect(failure.stderr).toMatch(/^spillway: No file matches \\u001b\[2J\\n\.csv\P{Cc}*\n$/u);
});

test.skipIf(!existsSync("/dev/full"))("a full output is a failure, even for --help", async () => {
  const { stdout, stderr } = await runInShell(
    `for what in --help "select 1"; do spillway "$what" > /dev/full; echo $?; done`,
  );
  expect(stdout).toBe("1\n1\n");
  expect(stderr).toMatch(/^(spillway: Could not write the result: ENOSPC.*\n){2}$/);
});

test("all of an empty input is an empty result", async () => {
  const line = `for format in csv table; do : | spillway "select * from stdin" --format $format || exit; done`;
  expect(await runInShell(line)).toEqual({ status: 0, stdout: "0 rows, no columns\n", stderr: "" });
});

test("a folder on standard input is not taken for an empty table", async () => {
  const result = await runInShell(`spillway "select count(*) from stdin" < .`);
  expect(result).toMatchObject({ status: 1, stdout: "", stderr: expect.stringContaining("it is a folder") });
});

test("a reader that has seen enough ends it quietly", async () => {
  const cwd = folderWith({ "in.csv": MANY });
  const line = `(spillway "select * from 'in.csv'"; echo $? >&2) | head -1`;
  expect(await runInShell(line, { cwd })).toEqual({ status: 0, stdout: "zip\n", stderr: "0\n" });
});

test.each(["SIGINT", "SIGTERM"])("%s leaves the old output and nothing else", async (signal) => {
  const cwd = folderWith({ "out.csv": "old" });
  const { child, ended } = startCommand(["select * from stdin", "-o", "out.csv", "--spill-dir", "."], {
    cwd,
  });
  child.stdin.write(MANY);
  const isWriting = () => expect(readdirSync(cwd).join()).toContain(".tmp");
  await vi.waitFor(isWriting, { timeout: 50_000 });
  child.kill(signal);
  expect(await ended).toEqual({ status: signal, stdout: "", stderr: "" });
  expect(readdirSync(cwd)).toEqual(["out.csv"]);
  expect(readFileSync(join(cwd, "out.csv"), "utf8")).toBe("old");
});

describe.skipIf(!hasScript)("on a terminal", () => {
  test("the result is a table, data cannot drive it, and binary is refused", async () => {
    const cwd = folderWith({ "in.csv": "a\x07,b\nx\x1b[2J\u009b\u202e,1\n" });
    const shown = async (flags, env) => {
      const line = `spillway "select * from 'in.csv'" ${flags}`;
      return (await startInTerminal(line, { cwd, env }).ended).stdout;
    };
    const [plain, coloured, csv, binary] = await Promise.all([
      shown("2> /dev/null", { NO_COLOR: "1" }),
      shown("2> /dev/null"),
      shown("--format csv 2> /dev/null"),
      shown("--format parquet"),
    ]);
    expect(plain).toContain("x\\u001b[2J\\u009b\\u202e │     1\n1 row\n");
    expect(plain).not.toMatch(/[^\n\P{Cc}]/u);
    expect(coloured).toContain("\x1b[1ma\\u0007");
    expect(csv).toMatch(/^"?a\\u0007"?,b\nx\\u001b\[2J\\u009b\\u202e,1\n$/);
    expect(binary).toMatch(/^spillway: The parquet format is binary/);
  });

  test("the progress bar is wiped before the result", async () => {
    const cwd = temporaryFolder();
    const slowly = "(echo a; until [ -e seen ]; do sleep 0.05; done; echo 1)";
    const line = `${slowly} | spillway "select * from stdin" --format csv`;
    const { ended, stdout } = startInTerminal(line, { cwd, columns: 40 });
    await vi.waitFor(() => expect(stdout()).toContain("spill"), { timeout: 50_000 });
    writeFileSync(join(cwd, "seen"), "");
    const [before, ...frames] = (await ended).stdout.split("\r");
    expect([before, frames.pop()]).toEqual(["", "\x1b[Ka\n1\n"]);
    for (const frame of frames) expect(frame.replace("\x1b[K", "")).toMatch(/^[ -~]{1,37}$/);
  });
});
