const { expect, test } = require("@jest/globals");
const { withCluster } = require("capd/testing");

test(
  "a page comes from the Service",
  () =>
    withCluster({ images: ["node:24-bookworm-slim"] }, async (cluster) => {
      await cluster.apply("deploy/");
      const { url } = await cluster.service("web");
      expect(await (await fetch(url)).text()).toBe("hello");
    }),
  900_000,
);
