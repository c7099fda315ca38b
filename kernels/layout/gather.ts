// What is known of the order of a picked column's refs. The more there is, the less a gather has to do.

export const SCATTERED = 0;
/** The table has one slice and the refs ascend, as they do after a filter. */
export const FILTERED = 1;
/** The values have been moved to the table's first rows, in order. The refs then serve only validity. */
export const VALUES_MOVED = 2;
/** The refs name every row of the table in turn. */
export const UNMOVED = 3;
