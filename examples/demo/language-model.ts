import { z } from "zod";

export interface LanguageModel {
  name: string;
  complete(instructions: string, input: string): Promise<string>;
}

const TIMEOUT_MS = 30_000;
const Choice = z.object({ message: z.object({ content: z.string() }) });
const Completion = z.object({ choices: z.tuple([Choice], Choice) });

/** Any endpoint that speaks OpenAI's chat completions, if the environment names one. */
export function configuredModel(env: Record<string, string | undefined>): LanguageModel | undefined {
  const { DEMO_MODEL_URL: baseUrl, DEMO_MODEL: name, DEMO_MODEL_KEY: key } = env;
  if (!baseUrl && !name) return undefined;
  if (!baseUrl || !name || !z.url({ protocol: /^https?$/ }).safeParse(baseUrl).success) {
    throw new Error("Set DEMO_MODEL_URL to a base URL such as http://127.0.0.1:11434/v1, and DEMO_MODEL to a model.");
  }
  return {
    name,
    async complete(instructions, input) {
      const response = await fetch(`${baseUrl.replace(/\/$/, "")}/chat/completions`, {
        method: "POST",
        headers: { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) },
        body: JSON.stringify({
          model: name,
          messages: [
            { role: "system", content: instructions },
            { role: "user", content: input },
          ],
        }),
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      if (!response.ok) throw new Error(`The model endpoint answered ${response.status}.`);
      const completion = Completion.safeParse(await response.json());
      if (!completion.success) throw new Error("The model endpoint did not answer with a chat completion.");
      return completion.data.choices[0].message.content.trim();
    },
  };
}

/** Says who wrote a text, so that rules never pass for a model. */
export function byline(what: string, model: LanguageModel | undefined): string {
  return model ? `${what} by the model ${model.name}` : `${what} by plain rules, not a model`;
}
