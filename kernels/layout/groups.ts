// A slot of the table has two 32-bit fields.
/** Its group's number plus one, so that an empty slot is 0. */
export const SLOT_GROUP = 0;
export const SLOT_HASH = 4;
export const SLOT_SIZE = 8;
/** The table is never more than half full. */
export const SLOTS_PER_GROUP = 2;

/** Room for a `GroupTable`. */
export const GROUP_TABLE_SIZE = 64;
