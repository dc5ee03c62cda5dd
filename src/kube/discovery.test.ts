import { expect, test } from "vitest";
import { testContext } from "../../test/support/context.js";
import { testServer } from "../../test/support/http.js";
import { KubeClient } from "./client.js";
import { Discovery } from "./discovery.js";

/** `served` has the kinds of each version, or null for one whose server is down. Every group prefers v1. */
async function kindsIn(served: Record<string, string[] | null>, options?) {
  const versions = Object.keys(served);
  const groups = [...new Set(versions.map((version) => version.split("/")[0]))].map((name) => ({
    name,
    versions: versions
      .filter((each) => each.startsWith(`${name}/`))
      .map((groupVersion) => ({ groupVersion })),
    preferredVersion: { groupVersion: `${name}/v1` },
  }));
  const { url } = await testServer((request, response) => {
    if (request.url === "/apis") return response.end(JSON.stringify({ groups }));
    const kinds = served[request.url.slice("/apis/".length)];
    const resources = kinds?.map((kind) => ({ name: `${kind.toLowerCase()}s`, kind, namespaced: true }));
    return response.writeHead(kinds ? 200 : 503).end(JSON.stringify({ resources }));
  });
  using client = new KubeClient({ server: url, options: () => ({}) });
  const found = await new Discovery(client).kindsOf((group) => group !== "other", testContext(), options);
  return found.map(({ apiVersion, kind }) => `${apiVersion} ${kind}`);
}

test("each kind of a group is found once, in the best version that has it", async () => {
  expect(
    await kindsIn({
      "a/v1beta1": ["Gateway", "Grant"],
      "a/v1": ["Gateway"],
      "a/v1alpha2": ["Grant", "Route"],
      "b/v1": ["Gateway"],
      "other/v1": ["Thing"],
    }),
  ).toEqual(["a/v1 Gateway", "a/v1beta1 Grant", "a/v1alpha2 Route", "b/v1 Gateway"]);
});

test("a version whose server is down fails the search, unless that is lenient", async () => {
  const served = { "a/v1": null, "a/v1beta1": ["Gateway"] };
  await expect(kindsIn(served)).rejects.toMatchObject({ code: "ApiUnavailable" });
  expect(await kindsIn(served, { lenient: true })).toEqual(["a/v1beta1 Gateway"]);
});
