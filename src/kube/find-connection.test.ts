import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../../test/support/context.js";
import { formatYaml } from "../base/yaml.js";
import { findConnection } from "./find-connection.js";
import { accessFrom, kubeconfigFor } from "./kubeconfig.js";

test("of several kubeconfig files, the first with a current context decides", async () => {
  const paths = ["absent", "a", "b"].map((name) => join(scratch(), name));
  for (const path of paths.slice(1)) {
    writeFileSync(
      path,
      formatYaml(
        kubeconfigFor(path, { server: `https://localhost${path}`, token: "t", serverName: "kubernetes" }),
      ),
    );
  }
  const { connection } = await findConnection(undefined, { KUBECONFIG: paths.join(":") });
  expect(connection.server).toBe(`https://localhost${paths[1]}`);
  expect(await connection.options()).toMatchObject({
    headers: { Authorization: "Bearer t" },
    servername: "kubernetes",
  });
});

test("with no kubeconfig it says so, and guesses no server", async () => {
  await expect(findConnection(undefined, { HOME: scratch() })).rejects.toThrow(
    /there is no kubeconfig at .*\.kube\/config/,
  );
});

test("a kubeconfig from a Secret may not run programs", () => {
  const config = kubeconfigFor("c", { server: "https://localhost" });
  config.users[0].user = { exec: { command: "true" } };
  expect(() => accessFrom(config, "the Secret s")).toThrow(
    "the Secret s is not a kubeconfig with a server and embedded credentials",
  );
});
