import { expect, test } from "vitest";
import { shellFaults } from "../../../scripts/shell-samples.ts";

test.each([
  ["sh", "true\nnpx sallyport policy push --force # now", "--force", "--forse", ":11: .*unknown option '--forse'"],
  ["sh", 'true\necho "#$(npx sallyport token ada --actor host)"', "host", "hots", ":11: .*'hots' is invalid"],
  ["console", "It said (so\n$ sallyport policy check", "check", "chek", ":11: .*unknown command 'chek'"],
  ["sh", "true\nnpm run bench:api", "api", "apis", ':11: There is no script "bench:apis"'],
  ["sh", "echo 'a'", "a'", "a", ":10: .*"],
])("the %s sample %j passes, and fails where it has a mistake", (language, code, right, wrong, fault) => {
  const faults = (code: string) => shellFaults({ page: "cli.md", line: 10, language, code });
  expect(faults(code)).toEqual([]);
  expect(faults(code.replace(right, wrong))).toEqual([expect.stringMatching(`^cli.md${fault}`)]);
});
