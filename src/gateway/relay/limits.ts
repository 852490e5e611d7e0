import { KiB, MiB } from "../memory/budget.ts";

export const MAX_REQUEST_BYTES = 8 * MiB;
export const MAX_REQUEST_DEPTH = 64;
/** For a large body. An upload that stalls would keep its room from others. */
export const UPLOAD_SECONDS = 120;

/** For an answer that must be read whole, such as a list to filter. Others stream, at any size. */
export const MAX_HELD_BYTES = 16 * MiB;
/** Only keeps the scanner's recursion within the stack. */
export const MAX_ANSWER_DEPTH = 1000;
export const MAX_LISTING_PAGES = 100;

/** While the upstream waits for the client's user, its silence is no fault. */
export const SECONDS_FOR_A_PERSON = 600;

/** A message up to this size is checked whole before it is passed on, and does not count against held memory. */
export const SMALL_MESSAGE_BYTES = 32 * KiB;
