// The web worker's entry.
import "../no-eval.ts";
import { TextError } from "../../policy/text/read.ts";
import { messageOf } from "../format.ts";
import { DraftChecks } from "./draft-checks.ts";

const checks = new DraftChecks();

addEventListener(
  "message",
  async ({ data: [method, args], ports: [reply] }: MessageEvent<[keyof DraftChecks, unknown[]]>) => {
    try {
      reply?.postMessage({ result: await Reflect.apply(checks[method], checks, args) });
    } catch (error) {
      reply?.postMessage({ error: error instanceof TextError ? `The draft ${error.message}` : messageOf(error) });
    }
  },
);
