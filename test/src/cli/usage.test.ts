import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { tableFromArrays, tableToIPC } from "apache-arrow";
import { expect, onTestFinished, test } from "vitest";
import { parseFlags, UsageError } from "../../../src/cli/flags.ts";
import { queryOf, settingsOf } from "../../../src/cli/settings.ts";
import { detectFormat } from "../../../src/cli/standard-input.ts";
import { describeFailure } from "../../../src/cli/wording.ts";
import { Engine, SpillwayError } from "../../../src/index.ts";
import { temporaryFolder } from "../../support/temporary-folder.ts";

async function understand(args) {
  const { values, positionals } = parseFlags(args);
  return { ...settingsOf(values), query: await queryOf(values, positionals) };
}

test.each([
  ["", "There is no query"],
  ["select 1", "one argument, not 2"],
  ["q -f q.sql", "not both"],
  ["-f missing.sql", "Cannot read the query from missing.sql"],
  ["q --memory", 'no flag --memory. Did you mean "--'],
  ["q -o", "-o needs a value"],
  ["q -o --stats", "-o needs a value"],
  ["q --stats=no", "--stats takes no value"],
  ["q --stats --explain", "Give one of them"],
  ["q --threads -1", "--threads must be a whole number"],
  ["q --spill-compression zip", "--spill-compression must be"],
  ["q --spill-limit some", "--spill-limit must be"],
  ["q --format xml", "--format must be"],
  ["q -o out.xml", "Pass --format"],
  ["q -o out.parquet.gz", "Only text"],
  ["q -o out.txt --format table", "does not write one"],
  ["q -o out.arrow.zst", "Only text"],
  ["q -o out.parquet --bom", "The parquet format takes no --bom."],
  ["q --format ndjson --no-escape-formulas", "The ndjson format takes no --no-escape-formulas."],
  ["q --format table --bom", "A table takes no --bom"],
  ["q -o out.csv --compression snappy", "--compression must be"],
  ["q --partition-by a", "-o FOLDER"],
  ["q -o out.csv --existing append", "--existing needs --partition-by"],
  ["q -o out --partition-by a --existing merge", "--existing must be"],
  ["q --stdin-skip-rows two", "--stdin-skip-rows must be a whole number"],
  ["q --stdin-quote ab", "--stdin-quote must be"],
  ["q --stdin-decimal-separator ;", "--stdin-decimal-separator must be"],
  ["q --stdin-encoding ebcdic", "--stdin-encoding must be"],
  ["q --stdin-date-format at=soon", '--stdin-date-format of "at" must be'],
  ["q --stdin-date-format at=YYYYMMDD --stdin-date-format YYYYMMDD", "either one format"],
  ["q --stdin-type zip", "NAME=TYPE"],
  ["q --stdin-type zip=strng", 'Did you mean "string"'],
  ["q --stdin-delimiter ab", "--stdin-delimiter must be"],
])("spillway %s is wrong usage", async (line, problem) => {
  const error = await understand(line.split(" ").filter(Boolean)).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toContain(problem);
});

test("flags become settings, and a query may begin with a comment", async () => {
  const flags = "-m64m --threads=1 --spill-dir d --spill-compression lz4 --spill-limit 1GB -o a.JSONL.gz";
  const stdin = "--stdin-type a=b=decimal(9,2) --stdin-header no --stdin-delimiter \\t --stdin-null -";
  expect(await understand(["--note\nselect 1", ...`${flags} ${stdin}`.split(" ")])).toMatchObject({
    query: expect.stringContaining("select 1"),
    engine: { memoryLimit: 64 << 20, threads: 1, spill: { directory: "d", compression: "lz4", limit: 1e9 } },
    target: { kind: "file", options: { format: "ndjson" } },
    stdin: { schema: { "a=b": "decimal(9,2)" }, header: false, delimiter: "\t", nullValues: ["-"] },
  });
});

test("a format is known by its first bytes", () => {
  const table = tableFromArrays({ id: Int32Array.of(1) });
  const formatOf = (bytes) => detectFormat(Buffer.from(bytes));
  const json = [
    '\ufeff\n { "a": 1}',
    Buffer.from('\ufeff{"a":1}', "utf16le"),
    gzipSync('{"a":1}'.repeat(99)),
    '# exported\n// today\n{"a":1}',
  ];
  for (const bytes of json) expect(formatOf(bytes)).toBe("ndjson");
  expect(detectFormat(Buffer.from('Export\n{"a":1}'), 1)).toBe("ndjson");
  for (const bytes of ["", "# note\na,b", "a\tb", "{a},b", "PARENT,CHILD\n1,2", gzipSync("a,b")])
    expect(formatOf(bytes)).toBe("csv");
  for (const kind of ["file", "stream"]) expect(formatOf(tableToIPC(table, kind))).toBe("arrow");
  expect(formatOf("PAR1\x15\x04")).toBe("parquet");
  expect(() => formatOf(gzipSync("PAR1\x15\x04"))).toThrow("Unpack it");
});

test.each([
  [
    { memoryLimit: "80KiB" },
    "select * from 'DIR/many.csv' order by 1",
    /^(?!.*a SQL query).*Raise -m to \dMiB\.$/,
  ],
  [
    { memoryLimit: "1MiB", spill: { limit: 0 } },
    "select * from 'DIR/many.csv' order by 1",
    /pass --spill-limit, .* or -m, or set --spill-compression/,
  ],
  [{}, "select * from 'DIR/ragged.csv'", /pass delimiter\b.* in read_csv\(path, …\)/],
  [{}, "select * from 'DIR/plain'", /read_csv\(path\)/],
  [{}, "select * from orders", /\? Put a path|\. Put a path/],
  [{}, "select $1", /takes no parameters/],
  [{}, "select '語', memoryLimit", /"memoryLimit".*\nline 1: select '語', memoryLimit\n {21}\^$/],
])("a failure speaks of the command: %j %s", async (options, text, expected) => {
  const folder = temporaryFolder();
  const files = {
    "many.csv": `a\n${"1\n".repeat(300_000)}`,
    "ragged.csv": "a,b\n1,2\n3,4\n1,2,3\n",
    plain: "a",
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  const engine = new Engine({ threads: 0, ...options });
  onTestFinished(() => engine.close());
  const failure = await engine
    .sql(text.replace("DIR", folder))
    .analyze()
    .catch((thrown) => thrown);
  expect(await describeFailure(failure, String)).toMatch(expected);
});

test.each([
  ['{ nullValues: ["#N/A"] }', "--stdin-null '#N/A'"],
  ['{ nullValues: ["-x"] }', "--stdin-null='-x'"],
  ["{ header: true } or { header: false }", "--stdin-header yes or --stdin-header no"],
  ["{ footerRows: 0 } or { skipRows }", "--stdin-footer-rows 0 or --stdin-skip-rows"],
  ['{ quote: "" } or { escape: "\\\\" }', "--stdin-quote '' or --stdin-escape '\\'"],
  ['{ dateFormat: { "sold on": "DD/MM/YYYY" } }', "--stdin-date-format 'sold on=DD/MM/YYYY'"],
  ["{ keepEmptyRows: true }", "--stdin-keep-empty-rows"],
  ['{ existing: "replace" }', "--existing replace"],
])("a failure gives %s as flags that a shell takes", async (options, flags) => {
  const failure = new SpillwayError("INVALID_INPUT", `Cannot read standard input. Pass ${options}.`);
  expect(await describeFailure(failure, String)).toBe(`Cannot read standard input. Pass ${flags}.`);
});
