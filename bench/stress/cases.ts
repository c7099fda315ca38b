import { UsageError } from "../support/command.ts";
import type { StressCase } from "./case.ts";
import { firstRowCases } from "./cases/first-rows.ts";
import { groupCases } from "./cases/groups.ts";
import { joinCases } from "./cases/joins.ts";
import { sortCases } from "./cases/sorts.ts";

/** @param scale 1 for the full size */
export function stressCases(scale: number): StressCase[] {
  const scaled = (rows: number): number => Math.ceil(rows * scale);
  return [sortCases, firstRowCases, groupCases, joinCases].flatMap((cases) => cases(scaled));
}

/** The cases whose names contain any of the words. */
export function findCases<Case extends { name: string }>(cases: Case[], words: string[]): Case[] {
  const unknown = words.find((word) => !cases.some(({ name }) => name.includes(word)));
  if (unknown === undefined) return cases.filter(({ name }) => words.some((word) => name.includes(word)));
  const names = cases.map(({ name }) => name).join(", ");
  throw new UsageError(`No case has "${unknown}" in its name. Choose from ${names}.`);
}
