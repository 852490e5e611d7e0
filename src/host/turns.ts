/** A view that is slow, or waiting on its user, stops holding others back after this long. */
const TURN_MS = 2000;

/** How to start each view that is waiting, by its place on the page. */
const waiting = new Map<() => void, Element>();
let active = 0;

/**
 * Resolves when the view at `place` may load its frames. Its turn lasts until `done` aborts.
 *
 * Loading frames is processor work. Were a reopened conversation to load all of its views at once, the one on screen
 * would be ready only with the last. So they go a few at a time, the nearest to the viewport first.
 */
export function takeTurn(place: Element, done: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    let limit: ReturnType<typeof setTimeout> | undefined;
    const start = (): void => {
      active++;
      limit = setTimeout(end, TURN_MS);
      resolve();
    };
    const end = (): void => {
      done.removeEventListener("abort", end);
      clearTimeout(limit);
      if (!waiting.delete(start)) active--;
      resolve();
      queueMicrotask(admit);
    };
    waiting.set(start, place);
    done.addEventListener("abort", end);
    // Deferred, so that views mounted together are ranked together.
    queueMicrotask(admit);
  });
}

function admit(): void {
  const room = Math.max(2, navigator.hardwareConcurrency) - active;
  if (room <= 0) return;
  const ranked = [...waiting].map(([start, place]) => {
    const { top, bottom } = place.getBoundingClientRect();
    return { start, distance: Math.max(0, top - innerHeight, -bottom) };
  });
  for (const { start } of ranked.sort((a, b) => a.distance - b.distance).slice(0, room)) {
    waiting.delete(start);
    start();
  }
}
