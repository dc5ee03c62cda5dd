import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { scratch, testContext } from "../../test/support/context.js";
import { packagePath } from "../base/package.js";
import { parseYaml } from "../base/yaml.js";
import { runCli } from "./program.js";

async function capd(line, home = scratch()) {
  const output = { stdout: "", stderr: "" };
  const stream = (name) => ({ write: (text) => void (output[name] += text) });
  const env = { CAPD_HOME: home, HOME: home, CAPD_SOCKET: join(home, "absent.sock") };
  const code = await runCli(line.split(" "), {
    env,
    stdout: stream("stdout"),
    stderr: stream("stderr"),
    signal: testContext().signal,
  });
  return { code, ...output, left: readdirSync(home) };
}

test.each([
  ["upp", "Did you mean up?"],
  ["up --worker 2", "Did you mean --workers?"],
  ["up --worker=2", "Did you mean --workers?"],
  ["up --kubeconfig -", "takes the path of a file"],
  ["up --no-kubeconfig --context dev", "one or the other"],
  ["up --context=", "not a valid name for a context"],
  ["up --plane-only --context dev", "cannot be used with"],
  ["completion tcsh", "Allowed choices are bash, zsh, fish"],
  ["up --workers two", "whole number from 0"],
  ["up --workers -1", "whole number from 0"],
  ["up --control-planes 2", "Give an odd number"],
  ["up --version 1.33", "Give all three numbers"],
  ["up My_Cluster", "lower-case letters"],
  ["up --wait 5", "such as 90s"],
  ["up --plane-only --workers 1", "cannot be used with"],
  ["up dev --plane-only", "Leave out the name"],
  ["up --ingress shop", "Give a port of the host"],
  ["up --no-ingress --gateway-api", "Leave out one of the two"],
  ["up --port 53:30053/sctp", "End it in /tcp or /udp"],
  ["up --image-cache-size 20", "such as 500Mi"],
  ["up --network-policy --cni none", "Leave out --cni"],
  ["up --shared-storage --no-storage", "cannot be used with"],
  ["up --dry-run --park", "cannot be used with"],
  ["cache --prune much", "such as 500Mi"],
  ["down --force", "applies to --all"],
  ["prune abc --older-than 1h", "one or the other"],
  ["prune --older-than 1", "such as 90s"],
  ["images save", "missing required argument"],
  ["down dev --all", "one or the other"],
  ["stop dev --all", "one or the other"],
  ["start dev --all", "one or the other"],
  ["logs", "missing required argument"],
  ["scale", "Give --workers"],
  ["scale --gpus 1", "--gpus applies to a group"],
  ["scale --group g --workers 1", "cannot be used with"],
  ["scale --group g --remove --replicas 1", "cannot be used with"],
  ["scale --group g --memory 2", "such as 2Gi"],
  ["scale --group g --taint gpu", "KEY[=VALUE]:EFFECT"],
  ["autoscale --max 3", "Name one with --group"],
  ["autoscale --group g --max 0", "whole number from 1"],
  ["autoscale --print --binary x", "cannot be used with"],
  ["autoscale --flag =1", "Give NAME=VALUE"],
  ["fault melt m", "Allowed choices"],
  ["fault stop m --notice 5s", "applies to interrupt"],
  ["ls -o xml", "Allowed choices"],
  ["manager --feature-gates ClusterTopology", "true or false"],
])("`capd %s` is a wrong call", async (line, remedy) => {
  expect(await capd(line)).toEqual({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining(remedy),
    left: [],
  });
});

test.each([
  ["up", /no container engine at .*absent\.sock \(CAPD_SOCKET\).*\nStart Docker/],
  ["up --runtime lxd", /"lxd" is not supported\nUse docker, podman, or cri/],
  ["up --runtime podman", /absent\.sock \(CAPD_SOCKET\).*\nStart Podman/],
  ["up --runtime cri", /absent\.sock \(CAPD_SOCKET\): there is no such socket\nStart containerd/],
  ["up -f absent.yaml", /there is no file absent\.yaml/],
  ["up --cni calico", /--cni: there is no file calico\nGive builtin, none, or/],
  ["status", /there is no cluster capd\nCreate one/],
  ["scale dev --workers 1", /there is no cluster dev/],
  ["scale --group g", /there is no cluster capd/],
  ["autoscale --group g --max 1 --print", /there is no cluster capd/],
  ["autoscale --binary absent", /cannot run absent: no such file/],
  ["autoscale --binary package.json", /not an executable file\nGive the path/],
  ["fault stop m dev", /there is no cluster dev/],
  ["stop", /there is no cluster capd/],
  ["start dev", /there is no cluster dev/],
  ["provider logs foo", /has no provider foo\nStart it/],
  ["provider run infrastructure-foo", /has no provider infrastructure-foo\nIt has cluster-api, /],
  ["provider add absent.yaml", /there is no file absent\.yaml/],
  ["prune", /no container engine/],
  ["logs absent", /no management plane, and so no logs\nCreate/],
  ["logs .", /is not empty\nName a new one/],
  ["kubeconfig --management", /no management plane\nStart one/],
])("`capd %s` fails with its remedy, and leaves nothing", async (line, message) => {
  expect(await capd(line)).toEqual({ code: 1, stdout: "", stderr: expect.stringMatching(message), left: [] });
});

test.each([
  ["status -o json", 1, "NotFound"],
  ["status -ojson", 1, "NotFound"],
  ["up --output=json --workers two", 2, "Usage"],
  ["up --output json", 1, "EngineUnavailable"],
])("`capd %s` prints its failure as JSON too", async (line, exitCode, code) => {
  const result = await capd(line);
  const { error } = JSON.parse(result.stdout);
  expect([result.code, error]).toEqual([
    exitCode,
    { code, message: expect.any(String), remedy: expect.any(String) },
  ]);
  expect(result.stderr).toContain(`error: ${error.message}\n`);
});

test("`repository` writes a release that `check` passes, whose manager needs only Node's image", async () => {
  const { directory, components, image } = JSON.parse((await capd(`repository ${scratch()} -o json`)).stdout);
  expect(JSON.parse((await capd(`check ${directory} -o json`)).stdout)).toMatchObject({
    errors: 0,
    warnings: 0,
  });
  const objects = parseYaml(readFileSync(components, "utf8"), components).map(({ value }) => value);
  const { containers, initContainers } = objects.find(({ kind }) => kind === "Deployment").spec.template.spec;
  expect([image, ...[...initContainers, ...containers].map((each) => each.image)]).toEqual(
    Array(3).fill("docker.io/library/node:24-bookworm-slim"),
  );
  const parts = objects.flatMap(({ binaryData = {} }) => Object.values(binaryData));
  const bundle = gunzipSync(Buffer.concat(parts.map((part) => Buffer.from(part, "base64"))));
  expect(bundle.equals(readFileSync(packagePath("dist/manager.mjs")))).toBe(true);
});

test("with no plane there is nothing to list or remove, and no engine is needed for that", async () => {
  expect(await capd("ls -o json")).toMatchObject({ code: 0, stdout: "[]\n" });
  for (const line of ["ls", "cache", "cache --prune", "down", "down --all", "stop --all", "start --all"])
    expect(await capd(line)).toMatchObject({ code: 0, stdout: "", left: [] });
});

test("`up --dry-run` prints the class, the Cluster and its groups, with no engine and no plane", async () => {
  const home = scratch();
  const config = join(scratch(), "capd.yaml");
  writeFileSync(config, "ingress: 8080\nsharedStorage: true\ngroups: [{ name: gpu, replicas: 2 }]\n");
  const line = `up dev -n team --config ${config} --image-cache --dry-run`;
  const { code, stdout, stderr, left } = await capd(`${line} -o json`, home);
  expect([code, left]).toEqual([0, []]);
  expect(stderr).toContain("the mirror for the image cache is left out");
  const { items } = JSON.parse(stdout);
  const named = (kind) => items.find((item) => item.kind === kind);
  expect(named("ClusterClass").metadata).toMatchObject({ name: "capd-v1", namespace: "default" });
  expect(named("Namespace").metadata.name).toBe("team");
  expect(named("Cluster").metadata).toMatchObject({ name: "dev", namespace: "team" });
  expect(named("Cluster").spec.topology.variables[0].value).toMatchObject({
    ingress: { enabled: true, hostPort: 8080 },
    sharedStorage: true,
  });
  expect(named("MachineDeployment")).toMatchObject({
    metadata: { namespace: "team" },
    spec: { replicas: 2 },
  });
  expect(parseYaml((await capd(line, home)).stdout, "stdout").map(({ value }) => value)).toEqual(items);
});

test.each([
  ['{"format":2}', "which a newer capd wrote"],
  ['{"format":1,', "is damaged"],
])("the state %s is refused and kept", async (state, message) => {
  const home = scratch();
  writeFileSync(join(home, "plane.json"), state);
  expect(await capd("down --all", home)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(message),
    left: ["plane.json"],
  });
});

test("with no engine, `doctor` says so with the fix, and fails", async () => {
  const { code, stdout } = await capd("doctor -o json");
  expect([code, JSON.parse(stdout)]).toEqual([
    1,
    [
      {
        check: "engine",
        status: "failure",
        message: expect.stringContaining("absent.sock"),
        fix: expect.stringContaining("Start Docker"),
      },
    ],
  ]);
});
