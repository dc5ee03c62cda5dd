import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { packagePath } from "../../src/base/package.js";
import { shellQuote } from "../../src/base/text.js";
import { freePort } from "../../test/support/http.js";
import { engineContents, hasEngine } from "../support/engine.js";
import { CAPD, run, User } from "../support/user.js";

test.runIf(hasEngine)(
  "the tutorial's commands give an application that answers, and leave nothing",
  async () => {
    const [before, user, port] = [await engineContents(), new User(), await freePort()];
    onTestFinished(() => user.leave());
    const [, steps] = readFileSync(packagePath("docs/tutorial.md"), "utf8").split("## Create a cluster");
    const commands = [...steps.matchAll(/^```sh\n([^]*?)^```$/gm)].map(([, block]) => block).join("");
    const script = `capd() { ${CAPD.map(shellQuote).join(" ")} "$@"; }
${commands.replace("--port 8080:", `--port ${port}:`).replaceAll("127.0.0.1:8080", `127.0.0.1:${port}`)}`;
    const { stdout } = await run(["bash", "-ex", user.write("tutorial.sh", script)], {
      env: user.env,
      cwd: user.directory,
    });
    expect(stdout.match(/Hello from capd/g)).toHaveLength(2);
    expect(await engineContents()).toEqual(before);
  },
);
