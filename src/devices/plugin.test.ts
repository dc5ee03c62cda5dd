import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { Client, credentials, Metadata, status } from "@grpc/grpc-js";
import protobuf from "protobufjs";
import { expect, onTestFinished, test } from "vitest";
import { parseYaml } from "../base/yaml.js";
import { pluginManifest } from "./plugin.js";

const { root } = protobuf.parse(`syntax = "proto3";
message Empty {}
message Info { string type = 1; string name = 2; string endpoint = 3; repeated string versions = 4; }
message Claim { string namespace = 1; string uid = 2; string name = 3; }
message Claims { repeated Claim claims = 1; }
message Answers { map<string, Empty> claims = 1; }`);

/** As the Pod's command has it, so with nothing of this module around it. */
function startPlugin() {
  const directory = mkdtempSync(join(tmpdir(), "capd-plugin-"));
  const socket = join(directory, "plugin.sock");
  const [{ value }] = parseYaml(pluginManifest("gpu.example.com").content, "the manifest");
  const child = spawn(process.execPath, [...value.spec.containers[0].command.slice(1, -1), socket]);
  const client = new Client(`unix://${socket}`, credentials.createInsecure(), {
    "grpc.initial_reconnect_backoff_ms": 50,
  });
  onTestFinished(async () => {
    client.close();
    child.kill();
    await once(child, "exit");
    rmSync(directory, { recursive: true });
  });
  const call = (path: string, [from, to]: string[], request = {}) =>
    promisify(client.makeUnaryRequest.bind(client))(
      path,
      (message) => root.lookupType(from).encode(message).finish(),
      (bytes) => root.lookupType(to).decode(bytes).toJSON(),
      request,
      new Metadata({ waitForReady: true }),
    );
  return { socket, call };
}

test("it registers, prepares every claim, and says so of a method that it lacks", async () => {
  const { socket, call } = startPlugin();
  expect(await call("/pluginregistration.Registration/GetInfo", ["Empty", "Info"])).toEqual({
    type: "DRAPlugin",
    name: "gpu.example.com",
    endpoint: socket,
    versions: ["v1.DRAPlugin"],
  });
  const claims = [
    { namespace: "default", uid: "one", name: "n".repeat(253) },
    { namespace: "default", uid: "u".repeat(200), name: "two" },
  ];
  for (const method of ["NodePrepareResources", "NodeUnprepareResources"]) {
    expect(await call(`/v1.DRAPlugin/${method}`, ["Claims", "Answers"], { claims })).toEqual({
      claims: Object.fromEntries(claims.map(({ uid }) => [uid, {}])),
    });
  }
  await expect(
    call("/v1alpha1.DRAResourceHealth/NodeWatchResources", ["Empty", "Empty"]),
  ).rejects.toMatchObject({
    code: status.UNIMPLEMENTED,
  });
});
