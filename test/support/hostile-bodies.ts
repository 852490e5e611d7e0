// Request bodies that try to get the tool "shut" past a policy that allows only "open".
import * as fc from "fast-check";

const escaped = (word) =>
  [...word].map((letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`).join("");
const spelled = (word) =>
  fc
    .oneof(
      { weight: 12, arbitrary: fc.constant(word) },
      fc.constantFrom(word.toUpperCase(), escaped(word), word.replace("s", "ſ"), `${word}\\u0000`, ` ${word}`),
    )
    .map((text) => `"${text}"`);
const member = (key, value) => fc.tuple(spelled(key), value).map((pair) => pair.join(":"));
const object = (...members) =>
  fc
    .tuple(fc.tuple(...members), fc.array(fc.oneof(...members), { maxLength: 1 }), fc.boolean())
    .map(([all, again, first]) => `{${(first ? [...again, ...all] : [...all, ...again]).join(",")}}`);

const name = fc.oneof(spelled("open"), spelled("shut"));
const params = object(
  member("name", name),
  member("arguments", fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 2 }), { maxKeys: 2 }).map(JSON.stringify)),
);
const message = object(
  member("jsonrpc", fc.constant('"2.0"')),
  member("id", fc.constantFrom("1", '"a"', "0", "null")),
  member("method", fc.oneof({ weight: 5, arbitrary: spelled("tools/call") }, spelled("ping"))),
  member("params", params),
);
const text = fc.oneof(
  { weight: 8, arbitrary: message },
  fc.array(message, { maxLength: 2 }).map((all) => `[${all}]`),
);
const damage = fc.oneof(
  { weight: 2, arbitrary: fc.constant([]) },
  fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 2 }),
);

export const hostileBody = fc.oneof(
  {
    weight: 20,
    arbitrary: fc.tuple(text, damage).map(([whole, changes]) => {
      const bytes = Buffer.from(whole);
      for (const [at, byte] of changes) bytes[at % bytes.length] = byte;
      return bytes;
    }),
  },
  fc.uint8Array({ minLength: 1 }).map((bytes) => Buffer.from(bytes)),
);
