// A format is a row of names, and then its text, in which a field is FIELD, its number below, and its digits or 0.
export const FIELD = 0xff;
export const FIELD_SIZE = 3;
/** No field prints more, or writes further. */
export const MOST_FIELD_BYTES = 48;

/** A name is its letters, and in the last byte their count. The months come first, and then the days from Sunday. */
export const NAME_SIZE = 16;
export const FIRST_DAY_NAME = 12;
export const NAME_COUNT = 19;

// The numbers of the fields.
export const YEAR = 0;
export const SHORT_YEAR = 1;
export const MONTH = 2;
export const DAY = 3;
export const HOUR = 4;
export const HOUR_OF_TWELVE = 5;
export const MINUTE = 6;
export const SECOND = 7;
export const FRACTION = 8;
export const YEAR_DAY = 9;
export const WEEKDAY = 10;
export const ISO_WEEKDAY = 11;
export const SUNDAY_WEEK = 12;
export const MONDAY_WEEK = 13;
export const ISO_WEEK = 14;
export const ISO_YEAR = 15;
// Those from here on are no numbers. A name with 3 digits is cut to as many letters.
export const MONTH_NAME = 16;
export const DAY_NAME = 17;
export const HALF_OF_DAY = 18;
export const OFFSET = 19;
export const ZONE_NAME = 20;
