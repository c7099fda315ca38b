import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { count } from "../../../src/index.ts";
import { failure, piecesOf, setUp } from "../../support/csv.ts";

const hex = (text) => Buffer.from(text, "hex");
const MOSCOW = hex("cceef1eae2e0");
/** What comes before a value and after it, in a file of that one row. */
const FORMATS = { csv: ["id,v\n1,", "\n"], ndjson: ['{"id":1,"v":"', '"}\n'] };

function asciiIn(encoding, text) {
  if (!encoding.startsWith("utf")) return Buffer.from(text);
  return encoding === "utf-16be" ? Buffer.from(text, "utf16le").swap16() : Buffer.from(text, "utf16le");
}

test.each([
  ["windows-1252", "80e9", "€é"],
  ["latin1", "80", "€"],
  ["Windows-1251", "cceef1eae2e0", "Москва"],
  ["koi8-r", "edcfd3cbd7c1", "Москва"],
  // The second bytes of these are a backslash and a bar in ASCII.
  ["Shift_JIS", "955c837c", "表ポ"],
  ["gb18030", "90308130b0a1", "𐀀啊"],
  ["iso-2022-jp", "1b2442456c21221b2842", "東、"],
  ["utf-16", "3dd800de0a01", "😀Ċ"],
  ["utf16le", "1c04", "М"],
  ["utf-16be", "d83dde00", "😀"],
])("%s is read by its label, from a file, gzipped and a byte at a time", async (encoding, bytes, v) => {
  const { read, from, save, expectEmpty } = await setUp();
  for (const [format, [before, after]] of Object.entries(FORMATS)) {
    const content = Buffer.concat([asciiIn(encoding, before), hex(bytes), asciiIn(encoding, after)]);
    const options = { format, encoding };
    expect(await read(save(content), options).toArray()).toEqual([{ id: 1, v }]);
    expect(await read(save(gzipSync(content)), options).toArray()).toEqual([{ id: 1, v }]);
    expect(await from(piecesOf(content, 1), options).toArray()).toEqual([{ id: 1, v }]);
  }
  expectEmpty();
});

test("a byte-order mark overrules the label", async () => {
  const { csv } = await setUp();
  for (const content of ["\ufeffv\né\n", Buffer.from("\ufeffv\né\n", "utf16le")])
    expect(await csv(content, { encoding: "windows-1251" }).toArray()).toEqual([{ v: "é" }]);
});

test.each([
  ["Cyrillic in Windows-1251", undefined, MOSCOW],
  ["Windows-1252", undefined, hex("e9")],
  ["Shift_JIS that is broken", "shift_jis", hex("938c8520")],
  ["half a pair of UTF-16", "utf-16le", hex("3dd84100")],
])("%s is refused at its line, wherever that is", async (_, encoding, bad) => {
  const { read, from, save, expectEmpty } = await setUp();
  const encode = (text) => asciiIn(encoding ?? "", text);
  const padding = "x".repeat(100);
  for (const [format, first, row, before, after] of [
    ["csv", "id,v\n", `1,${padding}\n`, "1,", "\n"],
    ["ndjson", '{"id":1}\n', `{"id":1,"v":"${padding}"}\n`, ...FORMATS.ndjson],
  ]) {
    for (const rows of [0, 11_000]) {
      const content = Buffer.concat([encode(first + row.repeat(rows) + before), bad, encode(after + row)]);
      const [plain, packed] = [save(content), save(gzipSync(content))];
      const options = { format, encoding };
      for (const [label, query] of [
        [plain, read(plain, options)],
        [packed, read(packed, options)],
        ["engine.from", from(piecesOf(content, rows ? 4099 : 1), options)],
      ]) {
        await expect(query.aggregate({ n: count() }).toArray()).rejects.toMatchObject(
          failure("INVALID_INPUT", `${label}, line ${rows + 2}: .*\\{ encoding \\}`),
        );
      }
    }
  }
  expectEmpty();
});

test.each([
  [hex("760a61e282"), {}, /line 2: .*not UTF-8/],
  [hex("760a93"), { encoding: "shift_jis" }, /line 2: .*not SHIFT_JIS/],
  [Buffer.concat([MOSCOW, hex("0a310a")]), {}, /line 1: .*encoding/],
  [Buffer.from("id,v\n1,2\n", "utf16le"), {}, /line 1: .*encoding: "utf-16le"/],
  [Buffer.from("id,v\n1,2\n", "utf16le").swap16(), {}, /line 1: .*encoding: "utf-16be"/],
  [hex("fffe0000760000000a000000"), {}, /UTF-32/],
])("nothing is guessed or replaced, at a file's ends either: %#", async (content, options, message) => {
  const { csv } = await setUp();
  await expect(csv(content, options).toArray()).rejects.toMatchObject(failure("INVALID_INPUT", message));
});

test("packed bytes are refused for that, not for their encoding", async () => {
  const { from, read, save } = await setUp({ memoryLimit: "8MiB" });
  const zip = hex("504b03041400ff");
  for (const [query, packer] of [
    [read(save(hex("fd377a585a00"), ".ndjson")), "xz"],
    [read(save(zip), { encoding: "latin1" }), "zip"],
    [from(piecesOf(zip, 1), { format: "csv" }), "zip"],
  ])
    await expect(query.toArray()).rejects.toMatchObject(failure("INVALID_INPUT", `packed with ${packer}`));
});
