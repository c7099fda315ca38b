// A path is a run of steps. Each has three 32-bit fields, and then the bytes of its key.
export const STEP_INDEX = 4;
export const STEP_KEY_LENGTH = 8;
export const STEP_KEY = 12;

// The first field has these flags.
/** It enters an object by its key, and an array by its index, which counts from the end if it is negative. */
export const IN_OBJECTS = 1;
export const IN_ARRAYS = 2;
/** It takes all that is in those. */
export const TAKES_ALL = 4;
/** It keeps each value, and adds all that is below it. */
export const DESCENDS = 8;

// What to give of the value that a path leads to.
export const AS_JSON = 0;
/** A string without its quotes, and a null as no value. */
export const AS_TEXT = 1;
/** No value for a null, an object or an array. */
export const AS_SCALAR = 2;
export const AS_TYPE = 3;
export const AS_KEYS = 4;
export const AS_LENGTH = 5;
export const AS_PRESENCE = 6;
/** Its text as it lies, if it is an object, or an array. Anything else is no value. */
export const AS_OBJECT = 7;
export const AS_ARRAY = 8;

/** Of objects and arrays inside each other. */
export const MOST_LEVELS = 1000;
