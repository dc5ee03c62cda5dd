import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { packagePath } from "../../src/base/package.js";
import { freePort } from "../../test/support/http.js";
import { engineContents, hasEngine } from "../support/engine.js";
import { User } from "../support/user.js";

test.runIf(hasEngine)(
  "the tutorial's commands give an application that answers, and leave nothing",
  async () => {
    const [before, user, port] = [await engineContents(), new User(), await freePort()];
    onTestFinished(() => user.leave());
    const [, steps] = readFileSync(packagePath("docs/tutorial.md"), "utf8").split("## Create a cluster");
    const commands = [...steps.matchAll(/^```sh\n([^]*?)^```$/gm)].map(([, block]) => block).join("");
    const { stdout } = await user.shell(
      commands
        .replace("--ingress 8080", `--ingress ${port}`)
        .replaceAll("localhost:8080", `localhost:${port}`),
    );
    expect(stdout.match(/Hello, .*/g)).toEqual([1, 2, 3].map((visitor) => `Hello, visitor ${visitor}`));
    expect(await engineContents()).toEqual(before);
  },
);
