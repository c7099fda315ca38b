import type { Operation } from "../operation.ts";

/** A number of kernels/layout/calendar.ts, and the ticks of a day. With `PERIOD_DAY` they may be any length. */
export interface Period {
  readonly part: number;
  readonly step: bigint;
}

export const NUMBER_MOMENT: Operation<Period> = {
  name: "numberMoment",
  run: ({ kernels, to, inputs: [from], detail: { step, part }, rows }) =>
    kernels.numberMoments(to.values, from.values, step, part, rows),
};

/** The ticks since the last multiple of `cycle`, over `divisor`, times `factor`. */
export const PLACE_IN_CYCLE: Operation<Readonly<Record<"cycle" | "divisor" | "factor", bigint>>> = {
  name: "placeInCycle",
  run: ({ kernels, to, inputs: [from], detail: { cycle, divisor, factor }, rows }) =>
    kernels.placesInCycle(to.values, from.values, cycle, divisor, factor, rows),
};

// Any data of the rest is the bounds of the result.

export const TRUNCATE_MOMENT: Operation<Period> = {
  name: "truncateMoment",
  run({ kernels, state, to, inputs: [from], detail: { step, part }, data, rows }) {
    kernels.truncateMoments(state, to.values, from.values, step, part, rows);
    if (data !== 0) kernels.checkBounds(state, to.values, to.width, data, rows);
  },
};

/** The detail is a factor for each input. */
export const SUM_MULTIPLES: Operation<readonly [bigint, bigint]> = {
  name: "sumMultiples",
  run({ kernels, state, to, inputs: [a, b], detail: [aFactor, bFactor], data, rows }) {
    kernels.sumMultiples(state, to.values, a.values, aFactor, b.values, bFactor, rows);
    if (data !== 0) kernels.checkBounds(state, to.values, to.width, data, rows);
  },
};

export const ADD_MONTHS: Operation<{ readonly perDay: bigint; readonly months: number }> = {
  name: "addMonths",
  run({ kernels, state, to, inputs: [from, counts], detail: { perDay, months }, data, rows }) {
    kernels.addMonthsToMoments(state, to.values, from.values, perDay, counts.values, months, rows);
    if (data !== 0) kernels.checkBounds(state, to.values, to.width, data, rows);
  },
};

export const TIME = [NUMBER_MOMENT, PLACE_IN_CYCLE, TRUNCATE_MOMENT, SUM_MULTIPLES, ADD_MONTHS];
