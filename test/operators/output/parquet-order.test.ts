import { expect, test } from "vitest";
import { fileSchemaOf } from "../../../formats/parquet/write/schema.ts";
import { struct } from "../../../formats/parquet/write/thrift.ts";
import { FinishedGroups, runsOf } from "../../../operators/output/parquet/group-maker.ts";
import { copyingOutput } from "../../../operators/output/stream-sink.ts";
import { createHarness } from "../../support/harness.ts";

/** Each column is a text with a letter for each page: "c" for codes and "p" for PLAIN. */
function morselsOfRuns(morsels, firstAtWork) {
  const held = morsels.map((columns, morsel) => {
    const pages = columns.map((letters) =>
      [...letters].map((letter) => ({ usesDictionary: letter === "c" })),
    );
    return { morsel, made: { pages } };
  });
  return runsOf(held.toReversed(), firstAtWork).map((run) => run.map(({ morsel }) => morsel));
}

test("a row group ends where codes would follow a PLAIN page, and after a morsel that is at work", () => {
  const usual = [
    ["cc", "c"],
    ["c", "cp"],
    ["c", "p"],
  ];

  expect(morselsOfRuns(usual, 3)).toEqual([[0, 1, 2]]);
  expect(morselsOfRuns(usual, 1)).toEqual([[0, 1], [2]]);
  expect(
    morselsOfRuns(
      [
        ["c", "cp"],
        ["c", "cp"],
        ["c", "p"],
      ],
      3,
    ),
  ).toEqual([[0], [1, 2]]);
});

async function waitingGroups(spill) {
  const { admit, machine, scope, spillSpace } = await createHarness({ limit: 1 << 20, spill });
  const context = await admit(64);
  const given = [];
  const output = copyingOutput(scope, async (chunk) => void given.push(chunk));
  const groups = new FinishedGroups(context, output, "none", context.reservation.tryTake(64).extent);
  const [[leaf]] = fileSchemaOf([{ name: "v", type: { kind: "string" } }]).leaves;
  function add(morsel, text) {
    const block = context.reservation.tryReserve(text.length);
    machine.bytes(block.address, text.length).set(Buffer.from(text));
    const page = { address: block.address, size: text.length, uncompressedBytes: text.length, levels: 1 };
    const chunks = [{ leaf, pages: [page], statistics: struct({}, {}) }];
    groups.add({ morsel, rows: 1, chunks, heldBytes: block.size, release: () => block.release() });
  }
  return { context, spillSpace, groups, add, text: () => Buffer.concat(given).toString() };
}

test("groups that spill before their turn are written in order", async () => {
  const { context, spillSpace, groups, add, text } = await waitingGroups({});
  const [a, b, c, d] = [..."abcd"].map((letter) => `${letter}0123456789`.repeat(20));
  add(2, c);
  add(0, a);
  await groups.spill();
  expect(context.reservation.growthBytes).toBe(0);
  add(2, d);
  add(1, b);
  while (groups.nextMorsel !== undefined) await groups.writeNext();

  expect(text()).toBe(`PAR1${a}${b}${c}${d}`);
  expect(context.spilled).toEqual({ spillCount: 2, spilledRows: 2, spilledBytes: 440 });
  expect(spillSpace.openFiles).toBe(0);
});

test("they count against the limit of spills", async () => {
  const { groups, add } = await waitingGroups({ limit: 10 });
  add(1, "more than ten bytes");

  await expect(groups.spill()).rejects.toMatchObject({ code: "SPILL_LIMIT" });
});
