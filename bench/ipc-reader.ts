import * as arrow from "apache-arrow";
import { Bench } from "tinybench";
import { mapSchema, selectColumns } from "../formats/arrow/arrow-types.ts";
import { IpcDecoder } from "../formats/arrow/decode-message.ts";
import { decodeSchema } from "../formats/arrow/decode-schema.ts";
import { readFrame } from "../formats/arrow/message.ts";
import { acquireMemory, poolExtent } from "../memory/shared-memory.ts";
import { MiB } from "../memory/sizes.ts";
import { kernelModule, Machine } from "../runtime/machine.ts";
import { runCommand } from "./support/command.ts";
import { markdownTable } from "./support/markdown.ts";

const USAGE = `Usage: node build/bench/ipc-reader.js

Decodes a stream of ten batches (Int32, Utf8, Float64) that lies in one buffer, schema included: with
validation, without it, and with apache-arrow, which validates nothing. Prints the median times.`;

const BATCHES = 10;
const MEMORY_BYTES = 64 * MiB;
const CASES = [
  { rows: 1024, text: "ASCII", word: "value" },
  { rows: 8192, text: "ASCII", word: "value" },
  { rows: 65_536, text: "ASCII", word: "value" },
  { rows: 8192, text: "not ASCII", word: "värde 値" },
];

function streamOf(rows: number, word: string): Uint8Array {
  const ids = Int32Array.from({ length: rows }, (_, row) => row);
  const texts = Array.from(ids, (id) => (id % 5 === 0 ? null : `${word} ${id}`));
  const [batch] = new arrow.Table({
    id: arrow.makeVector(ids),
    text: arrow.vectorFromArray(texts, new arrow.Utf8()),
    amount: arrow.makeVector(Float64Array.from(ids)),
  }).batches;
  return arrow.tableToIPC(new arrow.Table(Array.from({ length: BATCHES }, () => batch)), "stream");
}

/** Each reader returns the rows that it found. */
function readInPool(machine: Machine, address: number, length: number, validate: boolean): number {
  const frame = readFrame(machine.view, address, length);
  if (frame === undefined) return 0;
  const schema = decodeSchema(machine.bytes(address, frame.headBytes), frame);
  const columns = selectColumns(schema, mapSchema(schema), schema.fields.keys());
  const decoder = new IpcDecoder(machine, columns, { validate });
  let rows = 0;
  for (let at = frame.headBytes; ; ) {
    const decoded = decoder.decode(address + at, length - at);
    if (decoded.kind !== "batch") return rows;
    rows += decoded.batch.rows;
    at += decoded.bytes;
  }
}

function readWithArrow(stream: Uint8Array): number {
  let rows = 0;
  for (const batch of arrow.RecordBatchReader.from(stream)) rows += batch.numRows;
  return rows;
}

function medianMicroseconds(readers: readonly (() => number)[], rows: number): number[] {
  const bench = new Bench({ time: 500, warmupTime: 200, throws: true });
  for (const [index, read] of readers.entries()) {
    if (read() !== rows) throw new Error("A reader did not find all the rows.");
    bench.add(`reader ${index}`, read);
  }
  return bench
    .runSync()
    .map(({ result }) => (result.state === "completed" ? 1000 * result.latency.p50 : Number.NaN));
}

await runCommand(USAGE, async () => {
  const machine = new Machine(kernelModule(), acquireMemory(MEMORY_BYTES));
  const { address } = poolExtent(MEMORY_BYTES);
  const lines = CASES.map(({ rows, text, word }) => {
    const stream = streamOf(rows, word);
    machine.bytes(address, stream.length).set(stream);
    const [peer, trusting, validating] = medianMicroseconds(
      [
        () => readWithArrow(stream),
        () => readInPool(machine, address, stream.length, false),
        () => readInPool(machine, address, stream.length, true),
      ],
      BATCHES * rows,
    );
    const gigabytesPerSecond = stream.length / validating / 1000;
    return [
      `${rows}`,
      text,
      ...[peer, trusting, validating, gigabytesPerSecond].map((figure) => figure.toFixed(1)),
    ];
  });
  const header = [
    "rows a batch",
    "text",
    "apache-arrow, µs",
    "no validation, µs",
    "validation, µs",
    "validation, GB/s",
  ];
  console.log(markdownTable(header, lines));
  return true;
});
