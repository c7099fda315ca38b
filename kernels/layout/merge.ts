// A round is cut from a table of candidates: sorted rows of a run that are in memory and not yet in a round.
// Their fields have 32 bits.
export const CANDIDATE_BATCH = 0;
export const CANDIDATE_START = 4;
export const CANDIDATE_END = 8;
/** 1 if more of the run follows that is not among the candidates, so that nothing after its end is safe. */
export const CANDIDATE_IS_FRONTIER = 12;
/** Where the candidate ends in the round. During the search, in a round that is known to fit. */
export const CANDIDATE_CUT = 16;
/** Where it ends in a round that is known to be too full. */
export const CANDIDATE_HIGH = 20;
export const CANDIDATE_TRIAL = 24;
/** Its rows up to here are known to come before all that is not in view. Kept from round to round. */
export const CANDIDATE_SAFE = 28;
export const CANDIDATE_SIZE = 32;

// What is unread of a run on disk. The positions in its file are float64s.
export const UNREAD_POSITION = 0;
export const UNREAD_END = 8;
export const UNREAD_FD = 16;
/** The run's latest window, or 0 if the merge has used that up. */
export const UNREAD_LAST_BATCH = 20;
export const UNREAD_SIZE = 24;
