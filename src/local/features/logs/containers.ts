import { stripVTControlCharacters } from "node:util";
import type { Context } from "../../../base/context.js";
import { isNode, LABEL } from "../../../base/labels.js";
import { collect } from "../../../base/streams.js";
import type { Redact } from "../../../base/redact.js";
import { CONFIG_PATH } from "../../../loadbalancer/container.js";
import { BOOTSTRAP_DIRECTORY } from "../../../node/bootstrap-steps.js";
import { runTask } from "../../../runtime/run.js";
import type { Container, ContainerRuntime } from "../../../runtime/types.js";
import type { Report } from "./report.js";

/** Of each log, the end. CRI gives no more than 16 MiB of a command's output. */
const LOG_BYTES = String(8 * 2 ** 20);
const POD_LOGS = "/var/log/pods/";

export interface Collection {
  runtime: ContainerRuntime;
  report: Report;
  redact: Redact;
}

/** `knowsSecrets` says that `redact` knows this node's bootstrap data, any of which its commands may have printed. */
export async function collectContainer(
  { runtime, report, redact }: Collection,
  container: Container,
  { under, knowsSecrets }: { under: readonly string[]; knowsSecrets: boolean },
  ctx: Context,
): Promise<void> {
  const { name, labels, state } = container;
  const add = (steps: readonly string[], read: () => Promise<string | undefined>): Promise<void> =>
    report.add([...under, name, ...steps], read, redact, ctx);
  const file = async (path: string): Promise<string | undefined> =>
    (await runtime.getFile(name, path, ctx))?.toString();
  const run = (...argv: string[]): Promise<string> =>
    runTask(runtime, name, { purpose: `run ${argv[0]}`, argv }, ctx);

  await add(["container.json"], async () => `${JSON.stringify(container, undefined, 2)}\n`);
  await add(["console.log"], async () =>
    stripVTControlCharacters((await collect(await runtime.logs(name, { from: "boot" }, ctx))).toString()),
  );
  if (labels[LABEL.role]?.endsWith("-load-balancer")) await add(["haproxy.cfg"], () => file(CONFIG_PATH));
  if (!isNode(container)) return;

  const record = await report.attempt(
    `${name}'s bootstrap`,
    () => file(`${BOOTSTRAP_DIRECTORY}/record.json`),
    ctx,
  );
  await add(["bootstrap", "record.json"], async () => record);
  const steps = Math.min(Number(/"step":(\d+)/.exec(record ?? "")?.[1] ?? 0), 1000);
  if (steps > 0 && !knowsSecrets)
    report.missing.push(`${name}'s bootstrap output: its secrets are not known, so they cannot be removed`);
  for (let step = 1; knowsSecrets && step <= steps; step++)
    await add(["bootstrap", `step-${step}.log`], () => file(`${BOOTSTRAP_DIRECTORY}/output/${step}`));

  if (state !== "running") return void report.missing.push(`${name}'s journal and Pod logs: it is ${state}`);
  await add(["journal.log"], () =>
    run("sh", "-c", 'journalctl --no-pager --output short-iso-precise | tail -c "$0"', LOG_BYTES),
  );
  const found = await report.attempt(
    `${name}'s Pod logs`,
    () => run("sh", "-c", '[ ! -d "$0" ] || find "$0" -name "*.log" -print0', POD_LOGS),
    ctx,
  );
  for (const path of found?.split("\0").filter(Boolean) ?? [])
    await add(["pods", ...path.slice(POD_LOGS.length).split("/")], () => run("tail", "-c", LOG_BYTES, path));
}
