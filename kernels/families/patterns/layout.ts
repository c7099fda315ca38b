// A compiled pattern. Fields are 32 bits, and positions count from its start.

/** How many groups it keeps, with the whole match as the first. Each has a slot for its start and one for its end. */
export const PATTERN_GROUPS = 0;
export const PATTERN_INSTRUCTION_COUNT = 4;
/** How many of the instructions take a code point. No more threads are alive at once. */
export const PATTERN_THREADS = 8;
/** The index of the first instruction to run. */
export const PATTERN_ENTRY = 12;
/** 1 if it matches only at the text's start. */
export const PATTERN_IS_ANCHORED = 16;
/** The position of its DFA, or 0 if that would be too large. */
export const PATTERN_DFA = 20;
export const PATTERN_INSTRUCTIONS = 24;

// An instruction is its kind, the index of the next one, and an argument.
export const INSTRUCTION_NEXT = 4;
export const INSTRUCTION_ARGUMENT = 8;
export const INSTRUCTION_SIZE = 12;

// The kinds of instruction.
/** Takes a code point of the set at that position: a count, and that many bounds at which its ranges start and end. */
export const TAKE = 0;
/** Goes on to the next, and failing that to the argument. */
export const FORK = 1;
/** Notes the place in that slot. */
export const SAVE = 2;
/** Goes on if the argument has the bit `SIDES * before + after`. */
export const ASSERT = 3;
export const ACCEPT = 4;

// What lies on one side of a place.
export const SIDE_EDGE = 0;
export const SIDE_LINE_FEED = 1;
export const SIDE_WORD = 2;
export const SIDE_OTHER = 3;
export const SIDES = 4;

// A DFA reads classes of code points that the pattern does not tell apart. Class 0 is the text's end. A state is a list of
// threads in their order of preference, and is known by the offset of its row of transitions.

/** A byte for each ASCII character: its class. */
export const DFA_CLASSES = 0;
/** Byte `c % 16` has the bit `c / 16` if a match may start with the ASCII character `c`. */
export const DFA_FIRST_CHARACTERS = 128;
/** All ones if one may start with any other. */
export const DFA_FIRST_OTHERS = 144;
/** The first state, for each side that may lie before it. */
export const DFA_STARTS = 148;
/** From the DFA's start: bounds as in a set, and after them a byte for the class of each range that they mark off. */
export const DFA_BOUNDS = 164;
export const DFA_LINKS = 168;
export const DFA_TRANSITIONS = 172;

// A transition has two flags, the next state, and the index of its links.
/** A match ends before this code point. */
export const ENDS_MATCH = 1;
/** No thread that has begun goes on. */
export const STOPS = 2;
export const STATE_MASK = 0x3fffc;
export const LINKS_SHIFT = 18;

// A transition's links are one for the match that it ends, and one for each thread of the next state. Each has a bit
// for the slots saved on the way, and above those the number, from 1, of the thread that it came from.
export const LINK_SLOTS = 24;
