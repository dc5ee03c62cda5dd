// The type checker on the source; the linter and the format check on all code.
import { attempt, tool } from "./lib/run.mjs";
import { setUp } from "./lib/setup.mjs";

setUp();
const checks = [
  [tool("tsc"), "--noEmit"],
  [tool("tsc"), "--project", "scripts"],
  [tool("oxlint"), "--type-aware", "--deny-warnings"],
  [tool("oxfmt"), "--check"],
];
process.exitCode = checks.filter((check) => attempt(check) !== 0).length > 0 ? 1 : 0;
