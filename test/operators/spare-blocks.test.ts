import { expect, test } from "vitest";
import { SpareBlocks } from "../../operators/operator.ts";
import { createHarness } from "../support/harness.ts";

async function inSixteenths() {
  const { pool, admit } = await createHarness();
  const { reservation } = await admit();
  const part = 64 * Math.floor((pool.capacity - pool.reservedBytes) / 16 / 64);
  const other = reservation.admission.openReservation("other");
  const spares = new SpareBlocks(reservation, reservation.tryReserve(0));
  return { part, other, spares };
}

test("a huge block waits for small ones to leave the pool's end, so the rest stays in one piece", async () => {
  const { part, other, spares } = await inSixteenths();
  const small = Array.from({ length: 15 }, () => other.tryReserve(part));
  for (const block of small.slice(5, 10)) block.release();
  other.onShrink = async () => {
    for (const block of small) block.release();
  };
  await spares.enlarge(4 * part, "a row");

  expect(other.tryReserve(11 * part)).toBeDefined();
});

test("a workspace that had to lie below another huge block moves aside for the next", async () => {
  const { part, other, spares } = await inSixteenths();
  const row = await other.reserve(5 * part, "a row");
  await spares.enlarge(4 * part, "a row");
  row.release();

  expect((await other.reserve(11 * part, "a row")).size).toBe(11 * part);
});
