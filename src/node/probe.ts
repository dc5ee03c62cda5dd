import type { Context } from "../base/context.js";
import { runTask } from "../runtime/run.js";
import type { ContainerRuntime } from "../runtime/types.js";

/** Probes from a node, whose rules for Services are those that its Pods meet. The node image has no dig and no nc. */

export interface Target {
  address: string;
  port: number;
}

/** Prints the number of each target that takes a connection. */
export const CONNECT_SCRIPT = `count=0
for target; do
  timeout 1 bash -c ': <"/dev/tcp/$0"' "$target" 2>/dev/null && echo $count &
  (( ++count % 32 )) || wait
done
wait`;

/** Prints the answer's first four bytes. Not printf, which would send a datagram for each line. */
export const QUERY_SCRIPT = `timeout 1 bash -c 'exec 3<>"/dev/udp/$0" && base64 -d <<<"$1" >&3 && head -c 4 <&3' "$1" "$2" 2>/dev/null | od -An -tu1`;

/**
 * kube-proxy sets these gauges as it hears of a change and as it has written its rules. It is asked up to $1 times,
 * until it has written all that it has heard of.
 */
const PROXY_GAUGES = `for try in $(seq "$1"); do
  [ "$try" = 1 ] || sleep 0.1
  gauges=$(curl --silent --noproxy '*' --max-time 2 http://127.0.0.1:10249/metrics | grep '^kubeproxy_sync_proxy_rules_last_')
  echo "$gauges" | awk '/_last_timestamp/ && $NF > written { written = $NF }
    /_last_queued_timestamp/ && $NF > queued { queued = $NF }
    END { exit !(written > 0 && written >= queued) }' && break
done
date +%s.%3N
echo "$gauges"`;
const TRIES_AT_START = 15;
/** It writes at most once a second, so an older change is one that it has passed over. */
const PROXY_DELAY_SECONDS = 10;

const pathOf = ({ address, port }: Target): string => `${address}/${port}`;

/** Those that take a TCP connection, which is closed at once. */
export async function reachable<T extends Target>(
  runtime: ContainerRuntime,
  node: string,
  targets: readonly T[],
  ctx: Context,
): Promise<Set<T>> {
  if (targets.length === 0) return new Set();
  const argv = ["bash", "-c", CONNECT_SCRIPT, "capd-connect", ...targets.map(pathOf)];
  const output = await runTask(runtime, node, { purpose: "connect to the Services", argv }, ctx);
  return new Set(output.match(/\d+/g)?.flatMap((index) => targets[Number(index)] ?? []));
}

/** Whether the server knows the name. */
export async function resolves(
  runtime: ContainerRuntime,
  node: string,
  server: Target,
  name: string,
  ctx: Context,
): Promise<boolean> {
  const query = dnsQuery(name).toString("base64");
  const argv = ["bash", "-c", QUERY_SCRIPT, "capd-look-up", pathOf(server), query];
  const output = await runTask(runtime, node, { purpose: `look up ${name}`, argv }, ctx);
  const flags = output.match(/\d+/g)?.[3];
  return flags !== undefined && Number(flags) % 16 === 0;
}

/** RFC 1035: one question, for an address, with recursion. A name that has only IPv6 addresses gives no error either. */
function dnsQuery(name: string): Buffer {
  const labels = name.split(".").filter(Boolean);
  return Buffer.concat([
    Buffer.from([0, 1, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0]),
    ...labels.flatMap((label) => [Buffer.from([Buffer.byteLength(label)]), Buffer.from(label)]),
    Buffer.from([0, 0, 1, 0, 1]),
  ]);
}

/**
 * Whether kube-proxy has heard of a change that is not in its rules yet. False if it does not say. One that is
 * `starting` gets a moment to catch up, since each probe before that would wait out its time-out.
 */
export async function proxyIsBehind(
  runtime: ContainerRuntime,
  node: string,
  ctx: Context,
  { starting = false } = {},
): Promise<boolean> {
  const argv = ["sh", "-c", PROXY_GAUGES, "capd-ask-proxy", String(starting ? TRIES_AT_START : 1)];
  const [now, ...gauges] = (await runTask(runtime, node, { purpose: "ask kube-proxy", argv }, ctx)).split(
    "\n",
  );
  // There is one of each for each address family.
  const latest = (name: string): number =>
    Math.max(
      0,
      ...gauges.filter((line) => line.includes(name)).map((line) => Number(line.split(" ").at(-1))),
    );
  const queued = latest("last_queued_timestamp");
  return queued > latest("last_timestamp") && Number(now) - queued < PROXY_DELAY_SECONDS;
}
