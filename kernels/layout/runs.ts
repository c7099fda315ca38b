// A place in Parquet's mix of repeated and bit-packed runs, as 32-bit fields.
export const RUNS_BIT_WIDTH = 0;
/** The values that remain in the current run. */
export const RUNS_LEFT = 4;
export const RUNS_IS_PACKED = 8;
/** What a repeated run repeats. */
export const RUNS_VALUE = 12;
/** Where in its byte the next packed value starts. */
export const RUNS_BIT = 16;
/** The bytes that the last call was done with. */
export const RUNS_READ = 20;
export const RUNS_SIZE = 32;

/** The Parquet kernels may write this far past the end of unpacked runs, and of strings. */
export const DECODE_SLACK = 64;

/** Levels and dictionary indexes are unpacked this many at a time, which keeps them in the fastest cache. */
export const STEP_VALUES = 4096;
