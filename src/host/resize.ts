import type { McpUiHostContext } from "@modelcontextprotocol/ext-apps/app-bridge";

/** In CSS pixels. */
export interface SizeLimits {
  minHeight: number;
  maxHeight: number;
  minWidth: number;
  maxWidth: number;
  /** The height until the app asks for one. */
  initialHeight: number;
  /** Smaller changes are ignored. */
  threshold: number;
  /** The least time between two changes. The latest request wins. */
  intervalMs: number;
}

const DEFAULT_LIMITS: SizeLimits = {
  minHeight: 100,
  maxHeight: 2000,
  minWidth: 200,
  maxWidth: 3000,
  initialHeight: 300,
  threshold: 5,
  intervalMs: 100,
};

type Size = { width?: number; height?: number };
type Dimensions = Size & { maxWidth?: number; maxHeight?: number };

const PROBES = [2, 4];
const REMEMBERED_WIDTHS = 30;

/**
 * Breaks the loop of an app whose height is its frame's plus a constant, as with `100vh` and a margin.
 *
 * Content that grows a row at a time also asks for equal steps. The two are told apart by answering repeated steps
 * with a few pixels too many: only an app that measures its frame carries them into its next request.
 */
class EchoGuard {
  #step = 0;
  #repeats = 0;
  #before = 0;
  #echo: number | undefined;

  /** The height to give an app that has `current` and asks for `wanted`. */
  answer(current: number, wanted: number): number {
    const step = wanted - current;
    if (this.#echo !== undefined && Math.abs(step - this.#echo) <= 1) return current;
    if (Math.abs(step - this.#step) > 1) {
      this.#step = step;
      this.#repeats = 0;
      this.#before = wanted;
      return wanted;
    }
    const probe = PROBES[this.#repeats++];
    if (probe) return wanted + probe;
    this.#echo = step;
    return this.#before;
  }
}

/** Sizes a frame as its app asks, within the host's limits. */
export class Resizer {
  readonly #frame: HTMLElement;
  readonly #limits: SizeLimits;
  readonly #guard = new EchoGuard();
  readonly #observer: ResizeObserver;
  /** The widths that the page has lately had room for. */
  #room: number[] = [];
  #dimensions: Dimensions = {};
  #height: number;
  #asked = false;
  /** Absent while the frame fills its container. */
  #width: number | undefined;
  #waiting: Size | undefined;
  #pause: ReturnType<typeof setTimeout> | undefined;

  constructor(frame: HTMLElement, container: Element, limits: Partial<SizeLimits> = {}) {
    this.#frame = frame;
    this.#limits = { ...DEFAULT_LIMITS, ...limits };
    const { minHeight, maxHeight, minWidth, maxWidth, initialHeight } = this.#limits;
    if (!(minHeight <= maxHeight && minWidth <= maxWidth && Object.values(this.#limits).every((limit) => limit >= 0))) {
      throw new RangeError("size takes numbers from 0 up, with no minimum above its maximum");
    }
    this.#height = clamp(initialHeight, minHeight, maxHeight);
    this.#observer = new ResizeObserver(() => {
      this.#room = [container.clientWidth, ...this.#room].slice(0, REMEMBERED_WIDTHS);
    });
    this.#observer.observe(container);
    this.#draw();
  }

  constrain(dimensions: McpUiHostContext["containerDimensions"]): void {
    this.#dimensions = dimensions ?? {};
    this.#draw();
  }

  request(size: Size): void {
    this.#waiting = { ...this.#waiting, ...size };
    if (this.#pause === undefined) this.#apply();
  }

  stop(): void {
    clearTimeout(this.#pause);
    this.#observer.disconnect();
  }

  #apply(): void {
    // A frame that is not displayed reports zero, which says nothing about its content.
    const { width = 0, height = 0 } = this.#waiting ?? {};
    const { minHeight, maxHeight, threshold, intervalMs } = this.#limits;
    const before = this.#frame.style.cssText;
    this.#waiting = this.#pause = undefined;
    if (height > 0 && Math.abs(clamp(height, minHeight, maxHeight) - this.#height) >= threshold) {
      this.#height = clamp(this.#guard.answer(this.#height, height), minHeight, maxHeight);
    } else if (height > 0 && !this.#asked) {
      // The initial height is a guess, so an app's first request counts however close to that it is.
      this.#height = clamp(height, minHeight, maxHeight);
    }
    this.#asked ||= height > 0;
    if (width > 0 && Math.abs(width - this.#frame.offsetWidth) >= threshold) {
      // The official SDK reports its viewport's width. Holding the frame to that would stop it following the page.
      this.#width = this.#room.some((room) => Math.abs(room - width) <= 1) ? undefined : width;
    }
    this.#draw();
    if (this.#frame.style.cssText !== before) this.#pause = setTimeout(() => this.#apply(), intervalMs);
  }

  #draw(): void {
    const { style } = this.#frame;
    const { minWidth, maxWidth } = this.#limits;
    const fixed = this.#dimensions;
    const width = fixed.width ?? (this.#width && clamp(this.#width, minWidth, maxWidth));
    style.height = `${fixed.height ?? Math.min(this.#height, fixed.maxHeight ?? this.#limits.maxHeight)}px`;
    style.width = width ? `${width}px` : "";
    style.maxWidth = `min(100%, ${fixed.width ?? fixed.maxWidth ?? maxWidth}px)`;
  }
}

function clamp(value: number, least: number, most: number): number {
  return Math.min(most, Math.max(least, value));
}
