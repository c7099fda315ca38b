import { tableFromIPC } from "apache-arrow";
import { expect, test } from "vitest";
import { Dictionary } from "../../../columns/dictionary.ts";
import { storagesOf } from "../../../columns/types.ts";
import { storedColumns } from "../../../formats/arrow/array-format.ts";
import { decodeMessage, IpcDecoder, pointBatchAtBody } from "../../../formats/arrow/decode-message.ts";
import { batchHeadBytes, writeBatchHead } from "../../../formats/arrow/encode-batch.ts";
import { encodeSchema } from "../../../formats/arrow/encode-schema.ts";
import { endOfStream, readFrame, viewOf } from "../../../formats/arrow/message.ts";
import { createHarness } from "../../support/harness.ts";
import { encodeBatch, int32s } from "../../support/ipc.ts";
import { readBatch } from "../../support/values.ts";

const SCHEMA = [
  { name: "flag", type: { kind: "bool" } },
  { name: "text", type: { kind: "string" } },
  {
    name: "code",
    type: { kind: "string" },
    dictionary: new Dictionary([Buffer.from("x"), Buffer.from("y")]),
  },
];
const DICTIONARY = encodeBatch(2, [{ buffers: [[], int32s(0, 1, 2), "xy"] }], { id: 2, isDelta: false });
const RECORDS = encodeBatch(2, [
  { nullCount: 1, buffers: [[1], [1, 0]] },
  { buffers: [[], int32s(0, 2, 3), "éa"] },
  { buffers: [[], [1, 0]] },
]);

test("apache-arrow reads a stream of stored batches", () => {
  const stream = Buffer.concat([encodeSchema(SCHEMA, "stored"), DICTIONARY, RECORDS, endOfStream()]);
  expect(
    tableFromIPC(stream)
      .toArray()
      .map((row) => row.toJSON()),
  ).toEqual([
    { flag: 1, text: "é", code: "y" },
    { flag: null, text: "a", code: "x" },
  ]);
});

test.each([undefined, { id: 7, isDelta: true }])("a head decodes to what was encoded (%o)", (dictionary) => {
  const nodes = [{ rows: 2 ** 33, nullCount: 5 }];
  const buffers = [
    { offset: 0, length: 2 ** 30 },
    { offset: 2 ** 30, length: 2 ** 36 },
  ];
  const batch = { kind: "batch", rows: 2 ** 33, nodes, buffers, bodyBytes: 2 ** 37, dictionary };
  const size = batchHeadBytes({ nodes: 1, buffers: 2, isDictionary: Boolean(dictionary), spareBytes: 8 });
  const head = new Uint8Array(size).fill(0xff);
  const view = viewOf(head);
  expect(writeBatchHead(view, 0, batch, 8)).toBe(size);
  expect([...head.subarray(-8)]).toEqual(Array(8).fill(0));
  head.fill(0xff, -8);
  expect(decodeMessage(view, 0, readFrame(view, 0, size))).toMatchObject(batch);
});

test("a batch's header takes the place of the message's head", async () => {
  const { machine, admit } = await createHarness();
  const { address } = (await admit()).reservation.tryReserve(RECORDS.length);
  machine.bytes(address, RECORDS.length).set(RECORDS);
  const decoder = new IpcDecoder(machine, storedColumns(SCHEMA), { dictionarySizes: new Map([[2, 2]]) });
  pointBatchAtBody(machine, address, decoder.decode(address, RECORDS.length));
  expect(readBatch(machine, address, storagesOf(SCHEMA))).toEqual([
    [1n, null],
    [Buffer.from("é"), Buffer.from("a")],
    [1n, 0n],
  ]);
});
