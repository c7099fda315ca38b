import { describe, expect, it } from "vitest";
import type { Row } from "../../bench/data/tpch.ts";
import { LINEITEM, orderKey, retailPriceInCents, supplierKey, TODAY } from "../../bench/data/tpch.ts";

const SCALE = 0.002;
const NAMES = Object.keys(LINEITEM.columns);

function generate(seed: number): Row[] {
  return [...LINEITEM.rows({ scale: SCALE, seed })];
}

const rows = generate(1);
const text = (row: Row, name: string): string => String(row[NAMES.indexOf(`l_${name}`)]);
const number = (row: Row, name: string): number => Number(text(row, name));

function range(value: (row: Row) => number): [number, number] {
  const values = rows.map(value);
  return [Math.min(...values), Math.max(...values)];
}

describe("key formulas", () => {
  it("uses 8 of every 32 order keys", () => {
    expect([1, 7, 8, 15, 16, 150_000].map(orderKey)).toEqual([1, 7, 32, 39, 64, 600_000]);
  });

  it("agrees with the first row of real lineitem at scale 0.1", () => {
    expect([0, 1, 2, 3].map((choice) => supplierKey(15_519, choice, 1000))).toContain(785);
    expect(17 * retailPriceInCents(15_519)).toBe(2_438_667);
  });
});

describe("generated lineitem", () => {
  it("depends on the seed alone", () => {
    expect(generate(1)).toEqual(rows);
    expect(generate(2).slice(0, 10)).not.toEqual(rows.slice(0, 10));
  });

  it("has 1.5 million orders a scale, of four lines on average", () => {
    expect(new Set(rows.map((row) => number(row, "orderkey"))).size).toBe(3000);
    expect(rows.length / 3000).toBeCloseTo(4, 0);
  });

  it("comes in order, with each order's lines numbered from 1", () => {
    const misplaced = rows.slice(1).filter((row, index) => {
      const step = number(row, "orderkey") - number(rows[index], "orderkey");
      const lineNumber = step === 0 ? number(rows[index], "linenumber") + 1 : 1;
      return step < 0 || number(row, "linenumber") !== lineNumber;
    });
    expect(misplaced).toEqual([]);
  });

  it.each([
    ["linenumber", 1, 7],
    ["partkey", 1, 400],
    ["suppkey", 1, 20],
    ["quantity", 100, 5000],
    ["discount", 0, 10],
    ["tax", 0, 8],
  ])("spans the whole range of %s", (name, min, max) => {
    expect(range((row) => number(row, name))).toEqual([min, max]);
  });

  it("keeps delivery times and comment lengths in range", () => {
    expect(range((row) => number(row, "receiptdate") - number(row, "shipdate"))).toEqual([1, 30]);
    expect(range((row) => text(row, "comment").length)).toEqual([10, 43]);
  });

  it("derives the flags from the dates", () => {
    const isOpen = (row: Row): boolean => text(row, "linestatus") === "O";
    const isUnreceived = (row: Row): boolean => text(row, "returnflag") === "N";
    expect(rows.filter((row) => isOpen(row) !== number(row, "shipdate") > TODAY)).toEqual([]);
    expect(rows.filter((row) => isUnreceived(row) !== number(row, "receiptdate") > TODAY)).toEqual([]);
  });
});
