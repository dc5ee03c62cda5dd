import { applyPatch } from "rfc6902";
import { expect, test } from "vitest";
import { testContext } from "../../test/support/context.js";
import { GROUP } from "../api/kinds.js";
import { CORE, OURS } from "../api/names.js";
import { mergePatch } from "../base/objects.js";
import { answerHook, HOOKS_PATH } from "./hooks.js";

const named = (more = {}) => ({ name: "a", namespace: "default", ...more });

function objectsWith(version: string, infra = {}) {
  const refs = {
    infrastructureRef: { apiGroup: GROUP, kind: "DockerMachine", name: "a" },
    bootstrap: { configRef: { name: "a" } },
  };
  return {
    machine: { kind: "Machine", metadata: named(), spec: { clusterName: "a", version, ...refs } },
    infrastructureMachine: {
      apiVersion: `${GROUP}/v1beta2`,
      kind: "DockerMachine",
      metadata: named(),
      spec: infra,
    },
    bootstrapConfig: { kind: "KubeadmConfig", metadata: named(), spec: {} },
  };
}

/** Calls each hook by the name that discovery gives it. `stored` has one object of each kind. */
async function extension(stored: Record<string, object>) {
  const client = {
    get: async ({ kind }) => stored[kind],
    create: async ({ kind }, object) => (stored[kind] = object),
    patch: async ({ kind }, _, patch) => (stored[kind] = mergePatch(stored[kind], patch)),
  };
  const env = { client, runtime: { capabilities: { keepsFiles: true } } };
  const post = async (path: string, request = {}) =>
    JSON.parse(
      (await answerHook(env, HOOKS_PATH + path, Buffer.from(JSON.stringify(request)), testContext())).body,
    );
  const { handlers } = await post("discovery");
  return (hook: string, request: object) =>
    post(`${hook.toLowerCase()}/${handlers.find((each) => each.requestHook.hook === hook).name}`, request);
}

const ASKING = { kind: "Cluster", metadata: named({ annotations: { [OURS.inPlace]: "true" } }) };

test("the patches make a machine what is desired, and only in a Cluster that asks", async () => {
  const change = {
    current: objectsWith("v1.36.4"),
    desired: objectsWith("v1.37.0", { preLoadImages: ["b"] }),
  };
  const off = await extension({ Cluster: { metadata: named() } });
  expect(Object.keys(await off("CanUpdateMachine", change))).toEqual(["apiVersion", "kind", "status"]);

  const response = await (await extension({ Cluster: ASKING }))("CanUpdateMachine", change);
  for (const [key, object] of Object.entries(change.current))
    applyPatch(object, JSON.parse(Buffer.from(response[`${key}Patch`].patch, "base64")));
  expect(change.current).toEqual(change.desired);
});

test("a change that needs a rollout gets no patch, and an Event", async () => {
  const stored = { Cluster: ASKING };
  const change = {
    current: objectsWith("v1.36.4"),
    desired: objectsWith("v1.37.0", { interruptible: true }),
  };
  const response = await (await extension(stored))("CanUpdateMachine", change);
  expect(response).not.toHaveProperty("machinePatch");
  await expect
    .poll(() => stored.Event)
    .toMatchObject({
      reason: "NotUpdatedInPlace",
      message: "Machine a is rolled, not updated in place: spec.interruptible of its infrastructure changes",
    });
});

test("an update is noted only on a marked Machine, and ends as the controller reports", async () => {
  const desired = objectsWith("v1.37.0");
  const stored = Object.fromEntries(Object.values(desired).map((object) => [object.kind, object]));
  const call = await extension(stored);
  const update = () => call("UpdateMachine", { desired });
  const change = (kind, patch) => (stored[kind] = mergePatch(stored[kind], patch));
  const asked = () => stored.DockerMachine.metadata.annotations?.[OURS.update];

  expect([(await update()).status, asked()]).toEqual(["Failure", undefined]);
  change("Machine", { metadata: { annotations: { [CORE.updating]: "" } } });
  for (const _ of ["notes it", "waits"]) expect(await update()).toMatchObject({ retryAfterSeconds: 2 });
  expect(asked()).toMatch(/^1-/);

  const failed = { type: "UpdatedInPlace", status: "False", reason: "KeepsFailing", message: "no room" };
  change("DockerMachine", { status: { conditions: [failed] } });
  expect(await update()).toMatchObject({ status: "Failure", message: "no room" });
  change("DockerMachine", { metadata: { annotations: { [OURS.updated]: asked() } } });
  expect(await update()).toEqual({
    apiVersion: expect.any(String),
    kind: "UpdateMachineResponse",
    status: "Success",
  });

  change("KubeadmConfig", { spec: { files: [{ path: "/a" }] } });
  expect([(await update()).retryAfterSeconds, asked()]).toEqual([2, expect.stringMatching(/^2-/)]);
});
