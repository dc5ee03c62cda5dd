import type { KeyPair } from "../../base/certificates.js";
import type { Context } from "../../base/context.js";
import { CapdError } from "../../base/errors.js";
import { readIfPresent, writeWhole } from "../../base/files.js";
import { withLock, type LockOptions } from "../../base/lock.js";
import { parseObject } from "../../base/objects.js";
import { throughPort, type Access } from "../../kube/kubeconfig.js";
import type { RuntimeName, TlsSettings } from "../../runtime/location.js";
import { bindFor, THIS_HOST } from "../../runtime/remote/host.js";
import { damageIn } from "./damage.js";
import { statePath } from "./home.js";
import type { Session } from "./session.js";

export const STATE_FORMAT = 1;

export type ServerImages = Record<"etcd" | "apiserver" | "controller-manager", string>;

/** `plane.json` in CAPD_HOME. It is written before the plane's first container and removed after its last. */
export interface PlaneState {
  format: typeof STATE_FORMAT;
  id: string;
  engine: {
    id: string;
    socket: string;
    /** Docker if absent. */
    runtime?: RuntimeName;
    tls?: TlsSettings;
    /** Where its published ports are, if not on this machine. */
    host?: string;
    /** The address that they are bound to, if that is not every one of that host's. */
    bind?: string;
    /** Where the engine itself has its socket, if the user has said so. */
    socketMountPath?: string;
  };
  authority: KeyPair;
  admin: KeyPair;
  /** Signs ServiceAccount tokens. It must not be the key of any certificate. */
  signingKey: string;
  /** Absent in a plane of release 0.1.0. */
  servers?: ServerImages;
  /** The version of Cluster API that the user chose, if they ever did. */
  coreVersion?: string;
  /** Set once the API server's container exists. */
  apiServer?: { address: string; hostPort: number };
  /** Set once the plane has been complete, and so may hold clusters. */
  used?: boolean;
  /** The proxy variables for nodes, as the last `up` found them. */
  proxy?: Record<string, string>;
  /** Further networks of the engine, which its providers join. */
  networks?: string[];
  /** Its controllers can update machines in place. */
  inPlace?: boolean;
  /** The test library made it, and nobody has asked for it since. It goes with its last user. */
  temporary?: boolean;
  /** By `capd stop --all`, so that commands which only look do not start it. */
  stopped?: boolean;
  /** The containers of its clusters, noted by a removal before it takes the API server away. */
  removing?: string[];
}

export async function readState(home: string): Promise<PlaneState | undefined> {
  const path = statePath(home);
  const content = await readIfPresent(path);
  if (!content) return undefined;
  const state = parseObject(content.toString());
  const damage =
    state?.format === STATE_FORMAT ? damageIn(state as unknown as PlaneState) : "it is not a plane's state";
  if (!damage) return state as unknown as PlaneState;
  if (typeof state?.format === "number" && state.format > STATE_FORMAT) {
    throw new CapdError("Unsupported", `${path} has format ${state.format}, which a newer capd wrote`, {
      remedy: "Upgrade capd, or set CAPD_HOME to another directory.",
    });
  }
  throw new CapdError("InvalidInput", `${path} is damaged: ${damage}`, {
    remedy:
      "Restore it, or remove it to start again. The old plane's containers then stay on the engine, for `capd prune`.",
  });
}

export async function writeState(home: string, state: PlaneState, ctx: Context): Promise<PlaneState> {
  await writeWhole(statePath(home), `${JSON.stringify(state, undefined, 2)}\n`, ctx);
  return state;
}

/** Whoever changes the state or the plane's containers holds this, and does so with the context that `work` is given. */
export function withPlaneLock<T>(
  { home, progress }: Session,
  work: (ctx: Context) => Promise<T>,
  ctx: Context,
  options?: LockOptions,
): Promise<T> {
  const onWait = (): void => progress.phase("Waiting for another capd to finish with the plane");
  return withLock(statePath(home), work, ctx, onWait, options);
}

export const API_PORT = 6443;

/** The administrator's way in: through the published port, or from the engine's network. */
export function adminAccess(state: PlaneState, { internal = false } = {}): Access | undefined {
  if (!state.apiServer) return undefined;
  const access = {
    server: `https://${state.apiServer.address}:${API_PORT}`,
    ca: state.authority.cert,
    ...state.admin,
  };
  return internal ? access : throughPort(access, hostOf(state), state.apiServer.hostPort);
}

/** Where the published ports of the plane and its clusters are. */
export function hostOf({ engine }: PlaneState): string {
  return engine.host ?? THIS_HOST.name;
}

/** Where they are bound there, if that is not this machine's loopback. */
export function bindOf({ engine }: PlaneState): string | undefined {
  return engine.bind ?? (engine.host && bindFor(engine.host));
}

export function planeDown(problem: string): CapdError {
  return new CapdError("PlaneFailed", problem, {
    remedy:
      "Check that the engine runs. `capd up --plane-only` starts or repairs the plane, and `capd down --all` removes it.",
  });
}

export async function hasPlane({ home }: Session): Promise<boolean> {
  return (await readState(home))?.used === true;
}
