// The states of the codecs, and the scratch of the spill encodings.

/** The scratch that the compressor needs. */
export const SNAPPY_TABLE_BYTES = 32768;

// The state of every streaming decoder begins with these 32-bit fields. A call decodes
// until the input or the room ends, and moves `INPUT` and `OUTPUT` past what it is done with.
export const STREAM_INPUT = 0;
export const STREAM_INPUT_END = 4;
/** 1 if no input follows this. */
export const STREAM_IS_LAST = 8;
/** The earliest output that is still in place. */
export const STREAM_HISTORY = 12;
export const STREAM_OUTPUT = 16;
export const STREAM_OUTPUT_END = 20;
/** The output that is still to come, in this call and later ones. */
export const STREAM_PENDING = 24;
/** How far back a copy may reach, once a header has said so. */
export const STREAM_REACH = 28;
const STREAM_SIZE = 32;
/** These and the codec's own fields, all of which start as zeros. Its tables follow. */
export const FIELDS_SIZE = 96;

/** A decoder may write this far past the end of its room. */
export const STREAM_SLACK = 64;

// What a call gives.
export const PAUSED = 0;
export const ENDED = 1;
export const DAMAGED = 2;
/** A copy reaches before the history. */
export const TOO_FAR = 3;
/** The caller has a part to play, which each codec describes, and then calls again. */
export const NEEDS_CALLER = 4;

// Each codec's own fields, and the size of its state.
/** The CRC-32 that a member states, and a place for the caller to keep its own. */
export const GZIP_STATED_CHECKSUM = STREAM_SIZE;
export const GZIP_CHECKSUM = STREAM_SIZE + 4;
export const GZIP_STATE_SIZE = 9 * 1024;

export const ZSTD_BLOCK_BYTES = 128 * 1024;
export const ZSTD_STATE_SIZE = 16 * 1024;

/** The word of Brotli's dictionary that is wanted: its length before any transform, and its number. */
export const BROTLI_WORD_LENGTH = STREAM_SIZE;
export const BROTLI_WORD_ID = STREAM_SIZE + 4;
/** A meta-block may have 768 prefix codes. */
export const BROTLI_STATE_SIZE = 1216 * 1024;

// The spill encodings work in chunks.
/** Integers are encoded this many at a time, so that every pass over them stays in the first-level cache. */
export const CHUNK_VALUES = 1024;
/** Holds a chunk of 32-bit values, and the vectors that are written past its end. */
export const CHUNK_BYTES = 4 * CHUNK_VALUES + 64;

// The scratch of the spill encodings: where the next text goes or comes from, then room for six chunks.
export const SCRATCH_TEXT_CURSOR = 0;
/** How much text an encoder has prepared at the cursor. */
export const SCRATCH_TEXT_LENGTH = 4;
/** Four chunks, one for each 32 bits of the widest value. String encodings keep their tables here. */
export const SCRATCH_PLANES = 16;
/** The runs or the codes of a chunk. */
export const SCRATCH_REDUCED = SCRATCH_PLANES + 4 * CHUNK_BYTES;
export const SCRATCH_DELTAS = SCRATCH_REDUCED + CHUNK_BYTES;
export const SCRATCH_SIZE = SCRATCH_DELTAS + CHUNK_BYTES;
