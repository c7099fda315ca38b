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

/** Feeds the runs to the kernel `stepBytes` more at a time. Gives the values' bytes, or nothing if it refuses. */
function lookUp(rig, { encoded, count, dictionary, width, stepBytes }) {
  const stored = (bytes) => {
    const { address } = rig.block(bytes.length);
    machine.bytes(address, bytes.length).set(bytes);
    return address;
  };
  const runs = stored(new Uint8Array(RUNS_SIZE));
  machine.setU32(runs + RUNS_BIT_WIDTH, BIT_WIDTH);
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
