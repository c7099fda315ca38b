/** The scratch that the compressor needs. */
export const SNAPPY_TABLE_BYTES = 32768;
