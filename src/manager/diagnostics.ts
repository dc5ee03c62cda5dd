import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import type { Context } from "../base/context.js";
import type { KubeClient } from "../kube/client.js";
import type { Metrics } from "./metrics.js";
import type { Address } from "./options.js";
import { NOT_FOUND, serve, type Reply } from "./serve.js";

/** Served once the webhooks are. A standby is ready too, and so is a manager whose engine is down: both admit objects. */
export function serveHealth(address: Address, ctx: Context): Promise<void> {
  const handler = (path: string): Reply =>
    ["/healthz", "/readyz"].includes(path) ? { status: 200, body: "ok\n" } : NOT_FOUND;
  return serve(http.createServer(), { ...address, flag: "--health-addr" }, handler, ctx);
}

/** As in Cluster API's own controllers: over TLS, to those whose token the API server allows to get /metrics. */
export async function serveMetrics(
  address: Address & { insecure: boolean },
  metrics: Metrics,
  client: KubeClient,
  ctx: Context,
): Promise<void> {
  const handler = async (path: string, request: IncomingMessage): Promise<Reply> => {
    if (path !== "/metrics") return NOT_FOUND;
    const refusal = address.insecure ? undefined : await refuse(request, client, ctx);
    return (
      refusal ?? { status: 200, body: await metrics.registry.metrics(), type: metrics.registry.contentType }
    );
  };
  const server = address.insecure ? http.createServer() : https.createServer(await throwawayCertificate(ctx));
  await serve(server, { ...address, flag: "--diagnostics-address" }, handler, ctx);
}

async function throwawayCertificate({ clock }: Context): Promise<{ cert: string; key: string }> {
  const { createAuthority, issueCertificate } = await import("../base/certificates.js");
  const request = { commonName: "capd-metrics", usage: "server", hosts: ["localhost"] } as const;
  return issueCertificate(await createAuthority("capd-metrics-ca", clock), request, clock);
}

async function refuse(
  request: IncomingMessage,
  client: KubeClient,
  ctx: Context,
): Promise<Reply | undefined> {
  const review = async <T>(path: string, spec: object): Promise<T> =>
    (
      await client.transport.json<{ status: T }>(
        { method: "POST", path: `/apis/${path}`, body: { spec } },
        ctx,
      )
    ).status;
  type Identity = {
    authenticated?: boolean;
    user: { username: string; uid?: string; groups?: string[]; extra?: object };
  };

  const token = /^Bearer (\S+)$/i.exec(request.headers.authorization ?? "")?.[1];
  const identity = token
    ? await review<Identity>("authentication.k8s.io/v1/tokenreviews", { token })
    : undefined;
  if (!identity?.authenticated) return { status: 401, body: "send a ServiceAccount's token\n" };
  const { username: user, ...rest } = identity.user;
  const spec = { user, ...rest, nonResourceAttributes: { verb: "get", path: "/metrics" } };
  const { allowed } = await review<{ allowed: boolean }>(
    "authorization.k8s.io/v1/subjectaccessreviews",
    spec,
  );
  return allowed ? undefined : { status: 403, body: `${user} may not get /metrics\n` };
}
