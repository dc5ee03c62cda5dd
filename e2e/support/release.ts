import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { packagePath } from "../../src/base/package.js";
import { npm } from "./packed.js";
import { run } from "./user.js";

/** The commit of release 0.1.0. */
const RELEASE = "b8b92c1";

/** Builds that release from this clone's history. `program` is its command. */
export async function buildRelease() {
  const source = mkdtempSync(join(tmpdir(), "capd-release-"));
  await run(["git", "archive", "--output", join(source, "source.tar"), RELEASE], { cwd: packagePath("") });
  await run(["tar", "-xf", "source.tar"], { cwd: source });
  await npm(["ci", "--no-audit", "--prefer-offline"], source);
  return {
    program: [process.execPath, join(source, "dist/cli/main.cjs")],
    [Symbol.dispose]: () => rmSync(source, { recursive: true, force: true }),
  };
}
