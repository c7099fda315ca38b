import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { CSV, textHarness } from "../../../support/text-output.ts";

const COUNT = Number(process.env.FLOATS ?? 20_000);

function randomBits(bytes) {
  return new Uint8Array(createHash("shake256", { outputLength: bytes }).update("floats").digest()).buffer;
}

async function textsOf(bits, values) {
  const write = await textHarness({ limit: 2 ** 20 + 64 * values.length });
  return (await write([{ name: "x", type: { kind: "float", bits } }], [values], CSV)).split("\n");
}

const withPoint = (number) => String(number).replace(/^-?\d+$/, "$&.0");
const asFloat = (number) => (Number.isSafeInteger(number) ? String(number) : withPoint(number));

function withNeighbours(Floats, Integers, values) {
  const [one, bits] = [Integers.of("1")[0], new Integers(Floats.from(values).buffer)];
  return [...new Floats(Integers.from([...bits].flatMap((word) => [word - one, word, word + one])).buffer)];
}

const powers = (base, from, to) => Array.from({ length: to - from + 1 }, (_, index) => base(from + index));

test("doubles have JavaScript's own digits", async () => {
  const edges = [...powers((n) => 2 ** n, -1074, 1023), ...powers((n) => Number(`1e${n}`), -323, 308)];
  const short = [...new Uint32Array(randomBits(COUNT))].map((bits, index) =>
    Number(`${bits}${String(bits).slice(0, index % 7)}e${(index % 31) - 20}`),
  );
  const values = [
    ...new Float64Array(randomBits(8 * COUNT)),
    ...withNeighbours(Float64Array, BigUint64Array, [...edges, ...short, Number.MAX_VALUE]),
    ...powers((n) => n * Number.MIN_VALUE, 1, 200),
  ];
  const texts = await textsOf(64, values);
  expect(values.filter((value, index) => texts[index] !== asFloat(value))).toEqual([]);
});

test("a float32 has the fewest digits that give it back, and the nearest such", async () => {
  const edges = [...powers((n) => 2 ** n, -149, 127), ...powers((n) => Number(`1e${n}`), -44, 38)];
  const values = [
    ...new Float32Array(randomBits(2 * COUNT)),
    ...withNeighbours(Float32Array, Uint32Array, edges),
  ];
  const texts = await textsOf(32, values);
  const isRight = (value, text) => {
    if (Number.isSafeInteger(value)) return text === String(value);
    const digits = text.replace(/e.*|\D/g, "").replace(/^0+|0+$/g, "").length;
    const [written, nearest] = [Number(text), Number(value.toPrecision(digits))];
    if (Math.fround(written) !== value || text !== withPoint(written)) return false;
    if (digits > 1 && Math.fround(Number(value.toPrecision(digits - 1))) === value) return false;
    return (
      Math.fround(nearest) !== value || Math.abs(written - value) <= Math.abs(nearest - value) * 1.000001
    );
  };
  expect(values.filter((value, at) => value && Number.isFinite(value) && !isRight(value, texts[at]))).toEqual(
    [],
  );
});

test.each([32, 64])("zeros, NaN and infinities of %i bits", async (bits) => {
  const texts = await textsOf(bits, [0, -0, NaN, Infinity, -Infinity, 0.1, -3]);
  expect(texts).toEqual(["0", "-0.0", "NaN", "Infinity", "-Infinity", "0.1", "-3", ""]);
});
