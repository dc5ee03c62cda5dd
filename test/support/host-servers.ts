import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, openSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { KubeClient } from "../../src/kube/client.js";
import { connectionTo } from "../../src/kube/kubeconfig.js";
import * as credentials from "../../src/local/plane/credentials.js";
import { apiServerFlags, etcdFlags } from "../../src/local/plane/server-flags.js";
import { DEFAULT_VERSION } from "../../src/local/spec/defaults.js";
import { rootContext, until } from "./context.js";
import { freePort } from "./http.js";
import { LAB } from "./prerequisites.js";

export const LOOPBACK = "127.0.0.1";
export const KUBERNETES_BIN = `k8s-${DEFAULT_VERSION.slice(1)}/bin`;

/** A load balancer at `address` sends requests to `port`. The server then listens everywhere, so only for the lab's network. */
export interface Front {
  address: string;
  port: number;
}

/** The lab's etcd and API server as processes on loopback, and whichever programs a subclass runs beside them. */
export class HostServers {
  readonly ctx = rootContext();
  /** Holds the certificates, `admin.conf`, etcd's data and a log for each program. */
  readonly directory: string;
  client: KubeClient;
  access;
  keys: credentials.Credentials;
  /** `HOST:PORT`. */
  etcd: string;
  /** By the program's name. */
  readonly processes = new Map<string, ChildProcess>();

  constructor(prefix: string) {
    this.directory = mkdtempSync(join(tmpdir(), prefix));
  }

  async stop() {
    this.ctx.abort();
    this.client?.[Symbol.dispose]();
    const alive = [...this.processes.values()].filter(
      (child) => child.exitCode === null && child.kill("SIGKILL"),
    );
    await Promise.all(alive.map((child) => once(child, "exit")));
    if (!process.env.CAPD_KEEP_LOGS) rmSync(this.directory, { recursive: true, force: true });
  }

  /** Does not wait for the servers: `untilServing` does. Of a flag that is given twice, the later counts. */
  protected async startServers(moreFlags: string[] = [], front?: Front) {
    const { ctx, directory: pki } = this;
    const keys = (this.keys = await credentials.createCredentials(ctx.clock));
    const [etcdPort, peerPort, port] = [
      await freePort(),
      await freePort(),
      front?.port ?? (await freePort()),
    ];
    const server = `https://${LOOPBACK}:${port}`;
    this.write(pki, {
      ...(await credentials.etcdFiles(keys, LOOPBACK, ctx.clock)),
      ...(await credentials.apiServerFiles(keys, front?.address ?? LOOPBACK, ctx.clock)),
      ...credentials.controllerManagerFiles(keys, server),
    });
    this.#widenEtcdCertificate(keys.authority.key);
    const etcd = (this.etcd = `${LOOPBACK}:${etcdPort}`);
    this.spawn(
      `${KUBERNETES_BIN}/etcd`,
      etcdFlags({ pki, data: join(pki, "etcd"), listen: etcd, peer: `${LOOPBACK}:${peerPort}` }),
    );
    this.spawn(`${KUBERNETES_BIN}/kube-apiserver`, [
      ...apiServerFlags({ pki, etcd, address: front ? "0.0.0.0" : LOOPBACK, port }),
      `--advertise-address=${LOOPBACK}`,
      ...moreFlags,
    ]);
    this.access = { server, ca: keys.authority.cert, ...keys.admin };
    this.client = new KubeClient(connectionTo(this.access));
    return keys;
  }

  /** Like kubeadm's, it serves as a client's too: etcd's JSON gateway shows it to etcd. */
  #widenEtcdCertificate(key: string) {
    this.write(this.directory, { "ca.key": key });
    const line = `req -x509 -key etcd.key -CA ca.crt -CAkey ca.key -subj /CN=etcd -config /dev/null -addext subjectAltName=IP:${LOOPBACK} -out etcd.crt`;
    execFileSync("openssl", line.split(" "), { cwd: this.directory });
  }

  protected async untilServing() {
    await until(() => this.client.transport.text({ method: "GET", path: "/readyz" }, this.ctx), 90_000);
  }

  protected write(directory: string, files: Record<string, string | Buffer>) {
    mkdirSync(directory, { recursive: true });
    for (const [name, content] of Object.entries(files)) writeFileSync(join(directory, name), content);
  }

  spawn(program: string, args: string[]) {
    const log = openSync(join(this.directory, `${basename(program)}.log`), "a");
    this.processes.set(
      basename(program),
      spawn(join(LAB, program), args, { stdio: ["ignore", log, log], env: {} }),
    );
  }
}
