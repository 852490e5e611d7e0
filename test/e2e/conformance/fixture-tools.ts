// The tools that the conformance suite calls. Their names and shapes are the suite's.
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { acceptedContent, createRequestStateCodec, inputRequired, inputResponse } from "@modelcontextprotocol/server";
import { z } from "zod";
import { META, textResult } from "../../support/upstreams.ts";

export const IMAGE = { type: "image", mimeType: "image/png", data: btoa("\x89PNG\r\n\x1a\n") };
export const requestState = createRequestStateCodec({ key: randomBytes(32) });

const embedded = (uri) => ({ type: "resource", resource: { uri, mimeType: "text/plain", text: "Embedded." } });
const form = (properties) => ({ type: "object", properties });
const question = (text) => ({ messages: [{ role: "user", content: { type: "text", text } }], maxTokens: 100 });
export const askFor = (field, type = "string") =>
  inputRequired.elicit({ message: `Give a ${field}`, requestedSchema: form({ [field]: { type } }) });

/** Asks for whichever of `requests` has no answer yet. */
async function gather({ mcpReq }, requests, state, done) {
  const isAnswered = Object.keys(requests).every((key) => inputResponse(mcpReq.inputResponses, key).kind !== "missing");
  if (isAnswered) return done();
  return inputRequired({ inputRequests: requests, requestState: state && (await requestState.mint(state)) });
}

const echoing = (requests, state) => (_, context) =>
  gather(context, requests, state, () =>
    textResult(`${context.mcpReq.requestState() ? "state-ok " : ""}${JSON.stringify(context.mcpReq.inputResponses)}`),
  );

const eliciting = (properties) => async (args, context) => {
  const params = { message: args.message ?? "Fill this in", requestedSchema: form(properties) };
  const answer = await context.mcpReq.send({ method: "elicitation/create", params });
  return textResult(`Elicitation completed: ${JSON.stringify(answer)}`);
};

const titled = ["value1", "value2"].map((value) => ({ const: value, title: value.toUpperCase() }));
const options = ["option1", "option2", "option3"];

async function logThrice(_, { mcpReq }) {
  for (const step of ["started", "working", "done"]) {
    await mcpReq.log("info", step);
    await sleep(50);
  }
  return textResult("Logged.");
}

export function registerTools(server, notify) {
  const sample = inputRequired.createMessage(question("Name a city."));
  const tools = {
    test_simple_text: () => textResult("This is a simple text response for testing."),
    test_image_content: () => ({ content: [IMAGE] }),
    test_audio_content: () => ({ content: [{ type: "audio", mimeType: "audio/wav", data: btoa("RIFF") }] }),
    test_embedded_resource: () => ({ content: [embedded("test://embedded-resource")] }),
    test_multiple_content_types: () => ({
      content: [...textResult("Mixed:").content, IMAGE, embedded("test://mixed")],
    }),
    test_error_handling: () => ({ ...textResult("It failed, as asked."), isError: true }),
    test_tool_with_logging: logThrice,
    test_logging_tool: logThrice,
    async test_tool_with_progress(_, { mcpReq }) {
      const progressToken = mcpReq._meta?.progressToken;
      for (const progress of progressToken === undefined ? [] : [0, 50, 100]) {
        await mcpReq.notify({ method: "notifications/progress", params: { progressToken, progress, total: 100 } });
        await sleep(50);
      }
      return textResult("Done.");
    },
    async test_sampling({ prompt }, { mcpReq }) {
      const answer = await mcpReq.send({ method: "sampling/createMessage", params: question(prompt) });
      return textResult(`LLM response: ${answer.content.text}`);
    },
    test_elicitation: eliciting({ username: { type: "string" }, email: { type: "string" } }),
    test_elicitation_sep1034_defaults: eliciting({
      name: { type: "string", default: "John Doe" },
      age: { type: "integer", default: 30 },
      score: { type: "number", default: 95.5 },
      status: { type: "string", enum: ["active", "inactive", "pending"], default: "active" },
      verified: { type: "boolean", default: true },
    }),
    test_elicitation_sep1330_enums: eliciting({
      untitledSingle: { type: "string", enum: options },
      titledSingle: { type: "string", oneOf: titled },
      legacyEnum: { type: "string", enum: ["opt1", "opt2", "opt3"], enumNames: ["One", "Two", "Three"] },
      untitledMulti: { type: "array", items: { type: "string", enum: options } },
      titledMulti: { type: "array", items: { anyOf: titled } },
    }),
    test_trigger_tool_change: () => textResult(String(notify.toolsChanged())),
    test_trigger_prompt_change: () => textResult(String(notify.promptsChanged())),
    test_missing_capability: echoing({ city: sample }),
    test_streaming_elicitation: echoing({ user_name: askFor("name") }),
    test_input_required_result_elicitation(_, { mcpReq }) {
      const name = acceptedContent(mcpReq.inputResponses, "user_name")?.name;
      return name ? textResult(`Hello, ${name}!`) : inputRequired({ inputRequests: { user_name: askFor("name") } });
    },
    test_input_required_result_sampling: echoing({ capital_question: sample }),
    test_input_required_result_list_roots: echoing({ client_roots: inputRequired.listRoots() }),
    test_input_required_result_request_state: echoing({ confirm: askFor("ok", "boolean") }, "asked"),
    test_input_required_result_tampered_state: echoing({ confirm: askFor("ok", "boolean") }, "asked"),
    test_input_required_result_multiple_inputs: echoing(
      { user_name: askFor("name"), greeting: sample, client_roots: inputRequired.listRoots() },
      "asked",
    ),
    test_input_required_result_multi_round(args, context) {
      const second = () => echoing({ step2: askFor("color") }, "second")(args, context);
      return context.mcpReq.requestState() === "second"
        ? second()
        : gather(context, { step1: askFor("name") }, "first", second);
    },
    test_input_required_result_capabilities(args, context) {
      const { sampling, elicitation } = context.mcpReq.envelope[`${META}clientCapabilities`];
      return echoing({ ...(sampling && { city: sample }), ...(elicitation && { who: askFor("name") }) })(args, context);
    },
  };
  for (const [name, handler] of Object.entries(tools)) {
    server.registerTool(name, { description: name, inputSchema: z.looseObject({}) }, handler);
  }
}
