import { batchWrite, DataModel, peekValue } from "@a2ui/web_core/v0_9";
import { deepCompareStrict as equal } from "@cfworker/json-schema";
import { own } from "../fields.ts";
import { Crossings } from "./crossings.ts";
import { growth, jsonLength } from "./growth.ts";
import { checkedPointer, checkPayload, isRecord, Refusal } from "./payload.ts";

/** An app may not grow a bound value past this, however small each of its writes is. */
const MAX_BOUND_CHARACTERS = 1_048_576;

/** The data model keeps no primitive or absence at its root, so the mirror holds its value one level down. */
const MIRRORED = "/value";

export interface Change {
  subpath?: string;
  value?: unknown;
}

export interface AppLink<Message> {
  send(message: Message): void;
  ping(): Promise<unknown>;
}

/**
 * Keeps one path of a surface's data model and an app's copy of it in step.
 *
 * A mirror holds what the app is known to have, and the app is sent only where the model differs from it. Its own
 * writes go to the mirror first, so they never come back. Muting the subscription during a write would stop the echo
 * too, but would lose whatever the host writes in reaction.
 */
export class Binding {
  readonly #model: DataModel;
  readonly #path: string;
  readonly #send: (change: Change) => void;
  readonly #crossings: Crossings;
  readonly #mirror = new DataModel();
  /** The mirror's length as JSON, once a write of the app has needed it. */
  #characters: number | undefined;
  /** What the model announced for the app's last write. It makes a new object for each change. */
  #echo: object | undefined;
  #subscription: { unsubscribe(): void } | undefined;

  constructor(model: DataModel, path: string, { send, ping }: AppLink<Change>) {
    this.#model = model;
    // The model notifies by comparing paths as text, so there must be one spelling.
    this.#path = checkedPointer(path);
    this.#send = (change) => {
      send(structuredClone(change));
      this.#crossings.hostWrote(change.subpath ?? "");
    };
    this.#crossings = new Crossings(ping, (pointer) =>
      send(structuredClone(changeAt(pointer, model.get(this.#path + pointer)))),
    );
  }

  /** Sends the whole value, and from then on each change. */
  start(): void {
    this.stop();
    this.#send({ value: this.#remember() });
    this.#subscription = this.#model.subscribe(this.#path, (announced) => {
      if (this.#echo && announced === this.#echo) return;
      // The model does not say what the host changed, so all of the value is compared.
      const known = this.#mirror.get(MIRRORED);
      for (const change of differences(known, this.#remember(), "")) this.#send(change);
    });
  }

  stop(): void {
    this.#subscription?.unsubscribe();
    this.#subscription = undefined;
    this.#crossings.stop();
  }

  /** Applies a write of the app. A pointer has no way up, so no subpath leaves the bound path. */
  write({ subpath = "", value }: Change): void {
    const pointer = checkedPointer(subpath);
    checkPayload(value, "The value");
    if (equal(this.#model.get(this.#path + pointer), value ?? undefined)) return;

    const held = this.#mirror.get(MIRRORED);
    const gained = growth(held, pointer, value);
    this.#characters ??= jsonLength(held);
    const characters = this.#characters + gained;
    if (characters > MAX_BOUND_CHARACTERS && gained > 0) {
      throw new Refusal("invalid_payload", `The bound value would pass ${MAX_BOUND_CHARACTERS} characters of JSON.`);
    }
    // No subscriber runs until the batch ends, so the echo holds this write and no reaction to it.
    batchWrite(() => {
      this.#model.set(this.#path + pointer, structuredClone(value));
      this.#mirror.set(MIRRORED + pointer, structuredClone(value));
      this.#characters = characters;
      this.#echo = pointer ? peekValue(this.#model.getSignal<object>(this.#path)) : undefined;
      this.#crossings.appWrote(pointer);
    });
  }

  #remember(): unknown {
    const value: unknown = structuredClone(this.#model.get(this.#path));
    this.#mirror.set(MIRRORED, value);
    this.#characters = undefined;
    return value;
  }
}

/** The deepest fields that differ, so that a change never overwrites its siblings. An array is one field. */
function* differences(before: unknown, after: unknown, pointer: string): Generator<Change> {
  if (!isRecord(before) || !isRecord(after)) {
    if (!equal(before, after)) yield changeAt(pointer, after);
    return;
  }
  for (const key of new Set([...Object.keys(before), ...Object.keys(after)])) {
    const segment = key.replaceAll("~", "~0").replaceAll("/", "~1");
    yield* differences(own(before, key), own(after, key), `${pointer}/${segment}`);
  }
}

function changeAt(pointer: string, value: unknown): Change {
  return { ...(pointer && { subpath: pointer }), value };
}
