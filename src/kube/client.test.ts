import { expect, onTestFinished, test } from "vitest";
import { testContext } from "../../test/support/context.js";
import { testServer } from "../../test/support/http.js";
import { NODES } from "./builtins.js";
import { KubeClient } from "./client.js";
import { connectionTo } from "./kubeconfig.js";

test.each([
  ["that a patch has changed is refused with no request", "1", "2", ["stored", "Conflict"], 1],
  ["that a patch left as it was is patched again", "1", "1", ["stored", "stored"], 2],
  ["with no version is patched again", undefined, "2", ["stored", "stored"], 2],
])("a copy %s", async (_, resourceVersion, stored, outcomes, requests) => {
  let count = 0;
  const { server } = await testServer(
    (__, response) => (count++, response.end(JSON.stringify({ metadata: { resourceVersion: stored } }))),
  );
  const client = new KubeClient(connectionTo({ server: `http://127.0.0.1:${server.address().port}` }));
  onTestFinished(() => client[Symbol.dispose]());
  const node = { kind: "Node", metadata: { name: "a", resourceVersion } };
  const patch = () =>
    client.patchStatus(NODES, node, {}, testContext()).then(
      () => "stored",
      ({ code }) => code,
    );
  expect([[await patch(), await patch()], count]).toEqual([outcomes, requests]);
});
