/** `npm run soak` runs these files at full size; `npm test` runs the same seeded code, briefly. */
const IS_FULL = process.env.SOAK === "full";

export const size = (short, full) => (IS_FULL ? full : short);
export const SEED = Number(process.env.SOAK_SEED ?? 1);
export const LONG = { timeout: size(180_000, 3_600_000) };

export function report(line) {
  if (IS_FULL) console.log(line);
}

/** Runs `step(0)` to `step(count - 1)`, `width` at a time. */
export async function inParallel(count, width, step) {
  let next = 0;
  const lane = async () => {
    while (next < count) await step(next++);
  };
  await Promise.all(Array.from({ length: width }, lane));
}
