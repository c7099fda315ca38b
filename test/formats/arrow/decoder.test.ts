import { describe, expect, test } from "vitest";
import { Dictionary } from "../../../columns/dictionary.ts";
import { storedColumns } from "../../../formats/arrow/array-format.ts";
import { IpcDecoder } from "../../../formats/arrow/decode-message.ts";
import { endOfStream, MalformedIpc } from "../../../formats/arrow/message.ts";
import { createHarness } from "../../support/harness.ts";
import { encodeBatch, int32s } from "../../support/ipc.ts";

const TEXT = { name: "x", type: { kind: "string" } };
const CODED = { ...TEXT, dictionary: new Dictionary([]) };
const DICTIONARY = { id: 0, isDelta: false };
const GOOD = { buffers: [[], int32s(0, 1, 3), "aé"] };

/** `format` stands in for the field's own, or for that of its dictionary's entries. */
async function setUp(field, options, format) {
  const { machine, admit } = await createHarness({ limit: 2 ** 20 });
  const { address } = (await admit()).reservation.tryReserve(4096);
  const [column] = storedColumns([field]);
  const replaced = field.dictionary ? { ...column.format, entries: format } : format;
  const decoder = new IpcDecoder(machine, [format ? { ...column, format: replaced } : column], options);
  const decode = (bytes) => {
    machine.bytes(address, 4096).fill(0xff).set(bytes);
    return decoder.decode(address, bytes.length);
  };
  return { machine, address, decode };
}

describe.each([
  ["a record batch", TEXT, undefined],
  ["a dictionary", CODED, DICTIONARY],
])("in %s", (_, field, dictionary) => {
  test.each([
    ["outside the body", GOOD, (batch) => ({ ...batch, bodyBytes: 16 })],
    ["too short", { buffers: [[], int32s(0, 1), "a"] }],
    ["too short", { ...GOOD, nullCount: 1 }],
    ["a column of 2", GOOD, (batch) => ({ ...batch, rows: 1 })],
    ["outside its buffer", { buffers: [[], int32s(0, 1, 4), "abc"] }],
    ["outside its buffer", { buffers: [[], int32s(-1, 1, 3), "abc"] }],
    ["go backwards", { buffers: [[], int32s(0, 3, 2), "abc"] }],
    ["not UTF-8", { buffers: [[], int32s(0, 1, 2), [0x61, 0xff]] }],
    ["not UTF-8", { buffers: [[], int32s(0, 2, 3), "aé"] }],
    ["claims 3 nulls in 2 rows", { nullCount: 3, buffers: [[0], int32s(0, 0, 0), ""] }],
    ["claims 1 nulls and has 2", { nullCount: 1, buffers: [[0], int32s(0, 0, 0), ""] }],
    ["claims 0 nulls and has 1", { buffers: [[1], int32s(0, 0, 0), ""] }],
  ])("%s: refused by default, accepted without validation", async (problem, column, alter) => {
    const message = encodeBatch(2, [column], dictionary, alter);
    const [checked, trusting] = [await setUp(field), await setUp(field, { validate: false })];
    expect(() => checked.decode(message)).toThrow(problem);
    expect(trusting.decode(message).kind).toBe("batch");
  });

  const int64s = (...values) => new Uint8Array(BigInt64Array.from(values, BigInt).buffer);
  const LARGE_TEXT = { kind: "offsets", width: 8, isText: true };
  test.each([
    ["outside its buffer", LARGE_TEXT, [[], int64s(0, 1, 2 ** 32 + 3), "abc"]],
    ["go backwards", LARGE_TEXT, [[], int64s(0, 2 ** 32 + 1, 3), "abc"]],
    ["not UTF-8", LARGE_TEXT, [[], int64s(0, 2, 3), "aé"]],
    ["too short", { kind: "fixed", width: 8 }, [[], int64s(7)]],
    ["too short", { kind: "bits" }, [[], []]],
  ])("%s in %o: refused by default, accepted without validation", async (problem, format, buffers) => {
    const message = encodeBatch(2, [{ buffers }], dictionary);
    const [checked, trusting] = [
      await setUp(field, {}, format),
      await setUp(field, { validate: false }, format),
    ];
    expect(() => checked.decode(message)).toThrow(problem);
    expect(trusting.decode(message).kind).toBe("batch");
  });

  test("the bytes of a null need not be text", async () => {
    const message = encodeBatch(
      2,
      [{ nullCount: 1, buffers: [[1], int32s(0, 1, 2), [0x61, 0xff]] }],
      dictionary,
    );
    expect((await setUp(field)).decode(message).kind).toBe("batch");
  });

  test("a missing buffer is refused even without validation", async () => {
    const { decode } = await setUp(field, { validate: false });
    expect(() => decode(encodeBatch(2, [{ buffers: [[], []] }], dictionary))).toThrow(MalformedIpc);
  });

  test("input may be cut at any byte, and the body is not copied", async () => {
    const { machine, address, decode } = await setUp(field);
    const message = encodeBatch(2, [GOOD], dictionary);
    for (let length = 0; length < message.length; length++) {
      const { kind, bytes } = decode(message.subarray(0, length));
      expect([kind, bytes > length, bytes <= message.length]).toEqual(["incomplete", true, true]);
    }
    const { bytes, body, arrays } = decode(Buffer.concat([message, endOfStream()]));
    expect([bytes, body + arrays[0].values.offset]).toEqual([
      message.length,
      address + message.indexOf("aé"),
    ]);
    expect(Buffer.from(machine.bytes(body + arrays[0].values.offset, 3)).toString()).toBe("aé");
    expect(decode(endOfStream())).toEqual({ kind: "end", bytes: 8 });
  });
});

test("an index outside its dictionary is refused by default, accepted without validation", async () => {
  const [checked, trusting] = [await setUp(CODED), await setUp(CODED, { validate: false })];
  const indices = encodeBatch(2, [{ buffers: [[], [0, 2]] }]);
  for (const { decode } of [checked, trusting]) decode(encodeBatch(2, [GOOD], DICTIONARY));
  expect(() => checked.decode(indices)).toThrow("outside its dictionary of 2 values");
  expect(trusting.decode(indices).kind).toBe("batch");
  checked.decode(encodeBatch(2, [GOOD], { id: 0, isDelta: true }));
  expect(checked.decode(indices).kind).toBe("batch");
});

test("a negative index is refused by default, however large the dictionary", async () => {
  const signed = { ...storedColumns([CODED])[0].format, signed: true };
  const dictionarySizes = new Map([[0, 1000]]);
  const indices = encodeBatch(2, [{ buffers: [[], [0, 0xff]] }]);
  const checked = await setUp(TEXT, { dictionarySizes }, signed);
  expect(() => checked.decode(indices)).toThrow("outside its dictionary of 1000 values");
  expect((await setUp(TEXT, { validate: false }, signed)).decode(indices).kind).toBe("batch");
});
