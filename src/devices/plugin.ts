import type { Http2Server, ServerHttp2Stream } from "node:http2";
import { formatYaml } from "../base/yaml.js";
import { HELPER_IMAGE } from "../runtime/pods.js";
import type { FileEntry } from "../runtime/types.js";

/** A real kubelet starts a Pod with a claim only once a plugin of its driver has prepared that. Ours says yes to each. */

export const PLUGIN_IMAGE = HELPER_IMAGE;
const REGISTRY = "/var/lib/kubelet/plugins_registry";

/**
 * The text of this function runs in a static Pod, so it may use nothing from outside itself, and so no gRPC library. It
 * serves the kubelet's `Registration` and `DRAPlugin` on one socket. Every field that it meets has a length.
 */
export function pluginProgram(driver: string, socket: string): Http2Server {
  const varint = (value: number): number[] =>
    value < 128 ? [value] : [(value & 127) | 128, ...varint(value >>> 7)];
  const field = (number: number, ...parts: (string | Buffer)[]): Buffer => {
    const content = Buffer.concat(parts.map((part) => Buffer.from(part)));
    return Buffer.concat([Buffer.from([(number << 3) | 2, ...varint(content.length)]), content]);
  };
  const valuesOf = (message: Buffer, number: number): Buffer[] => {
    const values: Buffer[] = [];
    for (let at = 0; at < message.length;) {
      const tag = message.readUInt8(at++);
      let length = 0;
      for (let shift = 0, more = true; more; shift += 7) {
        length |= (message.readUInt8(at) & 127) << shift;
        more = message.readUInt8(at++) >= 128;
      }
      if (tag >> 3 === number) values.push(message.subarray(at, at + length));
      at += length;
    }
    return values;
  };
  // A map from each claim's uid to an empty answer.
  const eachClaim = (request: Buffer): Buffer[] =>
    valuesOf(request, 1).map((claim) => field(1, field(1, ...valuesOf(claim, 2)), field(2)));
  const methods: Record<string, (request: Buffer) => Buffer[]> = {
    GetInfo: () => [field(1, "DRAPlugin"), field(2, driver), field(3, socket), field(4, "v1.DRAPlugin")],
    NotifyRegistrationStatus: () => [],
    NodePrepareResources: eachClaim,
    NodeUnprepareResources: eachClaim,
  };

  const answer = async (stream: ServerHttp2Stream, path = ""): Promise<void> => {
    const method = methods[path.slice(path.lastIndexOf("/") + 1)];
    const headers = { ":status": 200, "content-type": "application/grpc" };
    const UNIMPLEMENTED = 12;
    if (!method) return stream.respond({ ...headers, "grpc-status": UNIMPLEMENTED }, { endStream: true });
    const chunks: Buffer[] = [];
    await new Promise((ended) => stream.on("data", (chunk: Buffer) => chunks.push(chunk)).on("end", ended));
    // A message follows a flag and its length.
    const reply = Buffer.concat([Buffer.alloc(5), ...method(Buffer.concat(chunks).subarray(5))]);
    reply.writeUInt32BE(reply.length - 5, 1);
    stream.respond(headers, { waitForTrailers: true });
    stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": 0 })).end(reply);
  };
  process.getBuiltinModule("node:fs").rmSync(socket, { force: true });
  return process
    .getBuiltinModule("node:http2")
    .createServer()
    .on("stream", (stream, { ":path": path }) => {
      stream.on("error", () => undefined);
      answer(stream, path).catch(() => stream.destroy());
    })
    .listen(socket);
}

/** The static Pod. It asks for no resources, so that the Node offers all that its size says. */
export function pluginManifest(driver: string): FileEntry {
  const call = `(${pluginProgram.toString()})(...process.argv.slice(1))`;
  const container = {
    name: "plugin",
    image: PLUGIN_IMAGE,
    imagePullPolicy: "IfNotPresent",
    command: ["node", "-e", call, driver, `${REGISTRY}/capd.sock`],
    volumeMounts: [{ name: "registry", mountPath: REGISTRY }],
  };
  const content = formatYaml({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "capd-devices", namespace: "kube-system" },
    spec: {
      hostNetwork: true,
      priorityClassName: "system-node-critical",
      terminationGracePeriodSeconds: 1,
      containers: [container],
      volumes: [{ name: "registry", hostPath: { path: REGISTRY } }],
    },
  });
  return { path: "/etc/kubernetes/manifests/capd-devices.yaml", content, mode: 0o600 };
}
