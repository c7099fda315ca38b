import { expect, test } from "vitest";
import {
  DECODE_SLACK,
  RUNS_BIT_WIDTH,
  RUNS_READ,
  RUNS_SIZE,
  STEP_VALUES,
} from "../../kernels/layout/parquet.ts";
import { KernelRig, machine, times } from "../support/kernel-rig.ts";
import { packedRun, varint } from "../support/parquet-pages.ts";

const BIT_WIDTH = 5;
const repeatedRun = (index, count) => [...varint(2 * count), index];

function store(rig, bytes) {
  const { address } = rig.block(bytes.length);
  machine.bytes(address, bytes.length).set(bytes);
  return address;
}

function startRuns(rig, bitWidth) {
  const runs = store(rig, new Uint8Array(RUNS_SIZE));
  machine.setU32(runs + RUNS_BIT_WIDTH, bitWidth);
  return runs;
}

/** Runs of both kinds, of values below `limit`. */
function drawRuns(rig, limit, bitWidth) {
  const runs = times(40, () => {
    const [length, value] = [rig.oneOf(0, 1, 7, 130), rig.random(limit)];
    if (rig.random(2)) return [times(length, () => value), repeatedRun(value, length)];
    const values = times(8 * rig.oneOf(0, 1, 9, 32), () => rig.random(limit));
    return [values, packedRun(values, bitWidth)];
  });
  return { values: runs.flatMap(([values]) => values), encoded: runs.flatMap(([, bytes]) => bytes) };
}

const bitsOf = (address, count) =>
  times(count, (bit) => (machine.view.getUint8(address + (bit >> 3)) >> (bit & 7)) & 1);

/** Feeds the runs to the kernel `stepBytes` more at a time. Gives the values' bytes, or nothing if it refuses. */
function lookUp(rig, { encoded, count, dictionary, width, stepBytes }) {
  const stored = (bytes) => store(rig, bytes);
  const runs = startRuns(rig, BIT_WIDTH);
  const unpacked = rig.block(4 * STEP_VALUES + DECODE_SLACK).address;
  const entries = [stored(dictionary), dictionary.length / width, width];
  const to = rig.block(count * width + 16).address;
  const start = stored(encoded);
  for (let done = 0, read = 0, filled = 0; done < count; read += machine.getU32(runs + RUNS_READ)) {
    expect(filled).toBeLessThan(encoded.length);
    filled = Math.min(filled + stepBytes, encoded.length);
    const input = [runs, start + read, start + filled, unpacked];
    const taken = machine.kernels.lookUpRuns(...input, ...entries, to + done * width, count - done, 0, 0, 0);
    if (taken < 0) return undefined;
    done += taken;
  }
  return Buffer.from(machine.bytes(to, count * width));
}

test.for([1, 2, 4, 8, 16])("indexes give values of %i bytes, over many steps and windows", (width) => {
  const rig = new KernelRig(width);
  for (const entries of [1, 16, 17]) {
    const dictionary = Buffer.from(times(entries * width, () => rig.random(256)));
    const packed = times(64, () => rig.random(entries));
    const repeats = STEP_VALUES - 21;
    const run = packedRun(packed, BIT_WIDTH);
    const encoded = [...repeatedRun(entries - 1, repeats), ...run, ...repeatedRun(0, repeats), ...run];
    const indexes = [...times(repeats, () => entries - 1), ...packed, ...times(repeats, () => 0), ...packed];
    const values = times(entries, (index) => dictionary.subarray(index * width, (index + 1) * width));
    const expected = Buffer.concat(indexes.map((index) => values[index])).toString("hex");
    for (const stepBytes of [1, 7, Infinity]) {
      const found = lookUp(rig, { encoded, count: indexes.length, dictionary, width, stepBytes });
      expect(found.toString("hex")).toBe(expected);
    }
  }
  expect(rig.wrotePastABlock).toBe(false);
});

test("an index beyond the dictionary is refused in a later step too, unless it is not wanted", () => {
  const rig = new KernelRig(1);
  const encoded = [...repeatedRun(2, STEP_VALUES + 1), ...repeatedRun(3, 1)];
  const page = { encoded, dictionary: [7, 8, 9], width: 1, stepBytes: Infinity };
  expect(lookUp(rig, { ...page, count: STEP_VALUES + 2 })).toBeUndefined();
  expect(lookUp(rig, { ...page, count: STEP_VALUES + 1 })).toEqual(Buffer.alloc(STEP_VALUES + 1, 9));
});

test.for([1, 4, 9, 100])(
  "one row in %i is picked from runs, and only its index must be in range",
  (apart) => {
    const rig = new KernelRig(apart);
    const { values, encoded } = drawRuns(rig, 32, BIT_WIDTH);
    const first = 1000;
    const rows = [...values.keys()].filter((row) => values[row] < 31 && rig.random(apart) === 0);
    const refs = store(rig, new Uint8Array(Uint32Array.from(rows, (row) => first + row).buffer));
    const dictionary = store(
      rig,
      times(31, (entry) => 100 + entry),
    );
    const [start, to] = [store(rig, encoded), rig.block(rows.length + 16).address];
    const unpacked = rig.block(4 * STEP_VALUES + DECODE_SLACK).address;
    const pick = (entries) => {
      const input = [startRuns(rig, BIT_WIDTH), start, start + encoded.length, unpacked];
      return machine.kernels.lookUpRuns(
        ...input,
        dictionary,
        entries,
        1,
        to,
        values.length,
        first,
        refs,
        rows.length,
      );
    };
    expect(pick(31)).toBe(values.length);
    expect([...machine.bytes(to, rows.length)]).toEqual(rows.map((row) => 100 + values[row]));
    expect(pick(Math.max(...rows.map((row) => values[row])))).toBe(-1);
    expect(rig.wrotePastABlock).toBe(false);
  },
);

test.for([1, 7, Infinity])("runs of levels become a bitmap, %d bytes at a time", (stepBytes) => {
  const rig = new KernelRig(3);
  const { values, encoded } = drawRuns(rig, 2, 1);
  const [runs, start] = [startRuns(rig, 1), store(rig, [...encoded, ...repeatedRun(2, 1)])];
  const bitmap = store(rig, Buffer.alloc((values.length >> 3) + 1, 0xff));
  let read = 0;
  const mark = (filled, row, end) =>
    machine.kernels.markNullRuns(runs, start + read, start + filled, bitmap, row, end);
  for (let row = 0, filled = 0; row < values.length; read += machine.getU32(runs + RUNS_READ)) {
    expect(filled).toBeLessThan(encoded.length);
    filled = Math.min(filled + stepBytes, encoded.length);
    row = mark(filled, row, values.length);
  }
  expect(bitsOf(bitmap, values.length)).toEqual(values);
  expect(mark(encoded.length + 2, values.length, values.length + 1)).toBe(-1);
  expect(rig.wrotePastABlock).toBe(false);
});

test.for([1, 2, 4, 8, 16])("values of %i bytes are spread over their rows, with zeros between", (width) => {
  const rig = new KernelRig(width);
  for (let round = 0; round < 40; round++) {
    const [first, rows, nullPercent] = [rig.random(20), rig.random(200), rig.oneOf(1, 50, 50, 99)];
    const bits = times(first + rows, () => Number(rig.random(100) >= nullPercent));
    const levels = store(rig, packedRun(bits, 1).slice(1));
    const spread = bits.slice(first).map((bit) => times(width, () => bit * (1 + rig.random(255))));
    const present = spread.filter(([byte]) => byte > 0);
    const { address } = rig.block(rows * width);
    machine.bytes(address, rows * width).set(present.flat());
    machine.kernels.spreadValues(address, present.length, width, levels, first, rows);
    expect([...machine.bytes(address, rows * width)]).toEqual(spread.flat());
  }
  expect(rig.wrotePastABlock).toBe(false);
});
