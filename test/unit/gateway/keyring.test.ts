import { expect, test } from "vitest";
import { Keyring, KeyUnavailable } from "../../../src/gateway/keyring.ts";

const keyring = new Keyring(["current"]);

test.each(["", "plain", "\ufeffé😀\0"])("opens what it sealed: %j", async (text) => {
  expect(await keyring.open("p", "a", await keyring.seal("p", "a", text))).toBe(text);
});

test("a sealed value opens only for its purpose, binding and secret", async () => {
  const sealed = await keyring.seal("p", "a", "text");
  expect(await keyring.open("q", "a", sealed)).toBeUndefined();
  expect(await keyring.open("p", "b", sealed)).toBeUndefined();
  expect(await new Keyring(["other"]).open("p", "a", sealed)).toBeUndefined();
  expect(await keyring.seal("p", "a", "text")).not.toBe(sealed);
});

test("no other spelling of a sealed value opens", async () => {
  const sealed = await keyring.seal("p", "a", "text");
  const changed = [...sealed].map((old, at) => sealed.slice(0, at) + (old === "A" ? "B" : "A") + sealed.slice(at + 1));
  for (const text of [...changed, `${sealed}=`, ` ${sealed}`, sealed.slice(0, 16), "", "%"]) {
    expect(await keyring.open("p", "a", text)).toBeUndefined();
  }
});

test("after a rotation the previous secret opens, and the current one seals", async () => {
  const rotated = new Keyring(["next", "current"]);
  const dropped = new Keyring(["next"]);
  expect(await rotated.open("p", "a", await keyring.seal("p", "a", "old"))).toBe("old");
  expect(await dropped.open("p", "a", await rotated.seal("p", "a", "new"))).toBe("new");
});

test("without a secret nothing is sealed", async () => {
  await expect(new Keyring([]).seal("p", "a", "text")).rejects.toBeInstanceOf(KeyUnavailable);
});
