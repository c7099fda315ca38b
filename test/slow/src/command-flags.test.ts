import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { runCommand, runInShell } from "../../support/command.ts";
import { temporaryFolder } from "../../support/temporary-folder.ts";

const ALL = ["select * from stdin", "--format", "ndjson"];

describe("standard input", () => {
  test.each([
    [
      ["--stdin-skip-rows=1", "--stdin-footer-rows=1", "--stdin-comment", "-- ", "--stdin-keep-empty-rows"],
      "x,y\na,b\n-- 0,0\n1,2\n,\nend\n",
      '{"a":1,"b":2}\n{"a":null,"b":null}\n',
    ],
    [
      [
        "--stdin-quote",
        "'",
        "--stdin-escape",
        "\\",
        "--stdin-decimal-separator",
        ",",
        "--stdin-columns",
        "s,n",
      ],
      "'it\\'s';1.250\n",
      '{"s":"it\'s","n":1250}\n',
    ],
    [
      ["--stdin-quote", "", "--stdin-no-escape-formulas", "--stdin-encoding", "windows-1251"],
      Buffer.from("a,b,c\n\"x,'=1+2,\xcc\n", "latin1"),
      '{"a":"\\"x","b":"\'=1+2","c":"М"}\n',
    ],
    [
      ["--stdin-date-format", "a=DD/MM/YYYY", "--stdin-date-format", "b=MM/DD/YYYY"],
      "a,b\n03/04/2026,03/04/2026\n",
      '{"a":"2026-04-03","b":"2026-03-04"}\n',
    ],
  ])("takes %j", async (flags, input, stdout) => {
    expect(await runCommand([...ALL, ...flags], { input })).toEqual({ status: 0, stdout, stderr: "" });
  });

  test.each([
    [Buffer.from("n\n\xcc\xee\n", "latin1"), /standard input, line 2: .* --stdin-encoding,/],
    ["id,n\n1,5\n2,#N/A\n", /standard input.* --stdin-null '#N\/A'.*\nline 1: select sum.*\n +\^\n$/],
    ["item,n\nbolt,5\nnut,7\nTotal,12\n", /line 4.* --stdin-footer-rows 1/],
  ])("names the flag that mends %j", async (input, message) => {
    const { status, stderr } = await runCommand(["select sum(n) from stdin"], { input });
    expect([status, stderr]).toEqual([1, expect.stringMatching(message)]);
  });
});

describe("the result", () => {
  test("has its formulas escaped unless told, and may have a mark or be compressed", async () => {
    const query = `"select '=1+2' as a"`;
    const line = `spillway ${query}; spillway ${query} --bom --no-escape-formulas --compression gzip | gunzip`;
    expect((await runInShell(line)).stdout).toMatch(/^a\n"?'=1\+2"?\n\ufeffa\n=1\+2\n$/);
  });

  test("may be partitioned, into a folder with data only if --existing says how", async () => {
    const cwd = temporaryFolder();
    const write = (year, ...flags) =>
      runCommand(
        [`select ${year} as year, 1 as day, 5 as n`, "-o", "out", "--partition-by", "year,day", ...flags],
        { cwd },
      );
    await write(2025);
    expect(await write(2026)).toMatchObject({ status: 1, stderr: expect.stringContaining("--existing") });
    await write(2026, "--existing", "append");
    expect(readdirSync(join(cwd, "out/year=2025"))).toEqual(["day=1"]);
    expect((await runCommand(["select * from 'out'"], { cwd })).stdout).toBe(
      "year,day,n\n2025,1,5\n2026,1,5\n",
    );
  });

  test.skipIf(process.platform === "win32")("goes where the shell's > would put it", async () => {
    const cwd = temporaryFolder();
    writeFileSync(join(cwd, "log"), "before\n");
    const result = await runInShell(
      `write() { spillway "select 1 as a" -o "$1"; }
      mkdir -p far/near; ln -s far/near link; ln -s made.csv dangling.csv; mkfifo fifo
      write /dev/stdout >> log & write dangling.csv & write link/../up.csv & write fifo & cat fifo; wait`,
      { cwd },
    );
    expect(result).toEqual({ status: 0, stdout: "a\n1\n", stderr: "" });
    const written = ["log", "made.csv", "far/up.csv"].map((name) => readFileSync(join(cwd, name), "utf8"));
    expect(written).toEqual(["before\na\n1\n", "a\n1\n", "a\n1\n"]);
  });
});
