/** With few groups, rows take turns among this many copies of the states. */
export const STATE_COPIES = 4;

// What `tallyRows` adds up for each group.
export const TALLY_COUNTS = 0;
export const TALLY_LENGTHS = 1;
/** Keeps the greatest length, in place of a sum. */
export const TALLY_LONGEST = 2;
