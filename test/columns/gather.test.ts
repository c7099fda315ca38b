import { expect, test } from "vitest";
import { dictionaryBatchBytes, writeDictionary } from "../../columns/batch.ts";
import { Dictionary } from "../../columns/dictionary.ts";
import { fitRows, gather } from "../../columns/gather.ts";
import { selectRange } from "../../columns/selection.ts";
import { BYTES, I128, U8 } from "../../kernels/layout/batch.ts";
import { createHarness } from "../support/harness.ts";
import { makeBatch, readBatch } from "../support/values.ts";

test("a range is cut into batches that fit, with its nulls and strings intact", async () => {
  const { machine, admit } = await createHarness();
  const context = await admit();
  const storages = [I128, BYTES];
  const numbers = Array.from({ length: 900 }, (_, row) => (row % 7 ? -(10n ** 30n) * BigInt(row) : null));
  const strings = numbers.map((_, row) => (row % 5 ? Buffer.from("x".repeat(row % 300)) : null));
  const { block } = makeBatch(context, storages, [numbers, strings]);
  const selection = selectRange({ batch: block.address, start: 3, end: 899 }, storages);
  const output = context.reservation.tryReserve(4096);

  const batches = [];
  for (let from = 0; from < selection.rows; ) {
    const { rows, bytes } = fitRows(machine, selection, from, output.size);
    gather(machine, selection, from, rows, { address: output.address, size: bytes });
    batches.push(readBatch(machine, output.address, storages));
    from += rows;
  }

  expect(batches.length).toBeGreaterThan(10);
  expect(batches.flatMap(([column]) => column)).toEqual(numbers.slice(3, 899));
  expect(batches.flatMap(([, column]) => column)).toEqual(strings.slice(3, 899));
});

test("codes come out as their strings", async () => {
  const { machine, admit } = await createHarness();
  const context = await admit();
  const dictionary = new Dictionary(["pear", "", "fig"].map((text) => Buffer.from(text)));
  const stored = context.reservation.tryReserve(dictionaryBatchBytes(dictionary));
  writeDictionary(machine, dictionary, stored);
  const { block } = makeBatch(context, [U8], [[2, null, 0, 1, 2]]);
  const decode = { batch: stored.address, longestEntry: dictionary.longestEntry };
  const output = context.reservation.tryReserve(1024);

  gather(
    machine,
    { rows: 5, columns: [{ column: 0, storage: U8, batch: block.address, start: 0, decode }] },
    0,
    5,
    output,
  );

  const [strings] = readBatch(machine, output.address, [BYTES]);
  expect(strings.map((value) => value?.toString())).toEqual(["pear", undefined, "", "fig", "pear"]);
});
