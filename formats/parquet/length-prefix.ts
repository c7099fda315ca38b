/** Of the length that precedes a plain string, and a page's runs of levels or booleans. */
export const LENGTH_PREFIX_BYTES = 4;
