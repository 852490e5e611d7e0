import { LRUCache } from "lru-cache";
import { CACHE_BYTES, SHARED_BYTES } from "./budget.ts";

type Options<Value extends object> = Omit<LRUCache.OptionsBase<string, Value, unknown>, "maxSize">;

const caches: Pick<LRUCache<string, object>, "calculatedSize" | "pop">[] = [];
let lent = 0;

/** A cache that keeps to its bound, and gives way to large messages when the isolate has no room for both. */
export class Cache<Value extends object> extends LRUCache<string, Value> {
  constructor(name: keyof typeof CACHE_BYTES, options?: Options<Value>) {
    super({ ...options, maxSize: CACHE_BYTES[name] });
    caches.push(this);
  }

  override set(...entry: Parameters<LRUCache<string, Value>["set"]>): this {
    super.set(...entry);
    if (lent > 0) giveWay();
    return this;
  }
}

/** Sets this many more bytes aside for messages, or gives them back if negative. */
export function lendToMessages(bytes: number): void {
  lent += bytes;
  if (bytes > 0) giveWay();
}

/** The fullest cache loses its least recently used entry, until all fit. */
function giveWay(): void {
  while (caches.reduce((sum, cache) => sum + cache.calculatedSize, lent) > SHARED_BYTES) {
    const fullest = caches.reduce((one, other) => (other.calculatedSize > one.calculatedSize ? other : one));
    if (!fullest.pop()) return;
  }
}
