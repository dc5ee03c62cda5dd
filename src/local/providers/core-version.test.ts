import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratch, testContext } from "../../../test/support/context.js";
import { checkCoreVersion, refuseDowngrade } from "./core-version.js";
import * as downloads from "../host/download.js";
import { releaseFile } from "./release.js";
import { coreProviders } from "./sources.js";

const sessionFor = (env) => ({ home: scratch(), env, progress: { phase() {} } });

test("a version needs three numbers, and is at least the oldest", () => {
  expect(["1.13.0", "v1.100.2", "v1.15.0-rc.1"].map(checkCoreVersion)).toEqual([
    "v1.13.0",
    "v1.100.2",
    "v1.15.0-rc.1",
  ]);
  for (const old of ["v1.12.9", "v1.9.0", "v0.14.0", "v1.13.0-rc.0"])
    expect(() => checkCoreVersion(old)).toThrow("older than v1.13");
  for (const bad of ["", "v1.14", "latest", "v1.14.2/../x"])
    expect(() => checkCoreVersion(bad)).toThrow("is not a version");
});

test("of any two versions, only the step back is refused", () => {
  const rising = [
    "v1.13.6",
    "v1.13.10",
    "v1.14.0-beta.2",
    "v1.14.0-rc.2",
    "v1.14.0-rc.10",
    "v1.14.0",
    "v1.14.2",
  ];
  for (const [index, wanted] of rising.entries()) {
    refuseDowngrade(wanted, rising.slice(0, index + 1));
    for (const ran of rising.slice(index + 1))
      expect(() => refuseDowngrade(wanted, [ran])).toThrow(`has run Cluster API ${ran}`);
  }
});

test("each version is downloaded from its own release", async () => {
  const download = vi
    .spyOn(downloads, "downloadBytes")
    .mockImplementation(async (url: string) => Buffer.from(`kind: Deployment\n# ${url}`));
  onTestFinished(() => download.mockRestore());
  const session = sessionFor({});
  for (const version of ["v1.13.6", "v1.14.2"]) {
    expect(
      (await releaseFile(session, { project: "cluster-api", version, name: "core.yaml" }, testContext()))
        .text,
    ).toContain(`https://github.com/kubernetes-sigs/cluster-api/releases/download/${version}/core.yaml`);
  }
});

test("CAPD_COMPONENTS may hold a directory for each version, and must hold the chosen one", async () => {
  const base = scratch();
  for (const [directory, version] of [
    [base, "v1.14.0"],
    [join(base, "v1.13.6"), "v1.13.6"],
  ]) {
    mkdirSync(directory, { recursive: true });
    for (const name of ["core", "bootstrap", "control-plane"])
      writeFileSync(
        join(directory, `${name}-components.yaml`),
        `  image: registry.test/${name}:${version}\n`,
      );
  }
  const coreImage = async (version) =>
    (await coreProviders(sessionFor({ CAPD_COMPONENTS: base }), version, testContext()))[0].images[0];
  expect(await coreImage(undefined)).toBe("registry.test/core:v1.14.0");
  expect(await coreImage("v1.14.0")).toBe("registry.test/core:v1.14.0");
  expect(await coreImage("v1.13.6")).toBe("registry.test/core:v1.13.6");
  await expect(coreImage("v1.13.5")).rejects.toThrow("is of Cluster API v1.14.0, not of v1.13.5");
});
