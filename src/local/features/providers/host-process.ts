import { spawn } from "node:child_process";
import { join } from "node:path";
import { onAbort, type Context } from "../../../base/context.js";
import { CapdError } from "../../../base/errors.js";
import { writeWhole } from "../../../base/files.js";
import type { Variables } from "../../../base/variables.js";
import { formatYaml } from "../../../base/yaml.js";
import { kubeconfigFor } from "../../../kube/kubeconfig.js";
import type { Located } from "../../../kube/manifests.js";
import { urlOf } from "../../../runtime/location.js";
import { adminAccess } from "../../host/state.js";
import { tokenFor } from "../../plane/components/install.js";
import { argumentsOf, engineSocketIn, environmentOf, mountedFiles } from "../../plane/components/pod.js";
import type { Plane } from "../../plane/connect.js";
import type { ProviderSource } from "../../providers/sources.js";

/** A provider's Pod as a process of this host. `-o json` prints it. */
export interface HostProcess {
  env: Record<string, string>;
  args: string[];
}

/** Where controller-runtime looks, beneath the temporary directory. */
const CERTIFICATES = "k8s-webhook-server/serving-certs";
const STOP_GRACE_MS = 10_000;

/** Writes its kubeconfig and the files that its Pod mounts into `directory`, to which its flags and variables then lead. */
export async function prepareProcess(
  { client, state, engine }: Plane,
  source: ProviderSource,
  objects: readonly Located[],
  directory: string,
  ctx: Context,
): Promise<HostProcess> {
  const provider = source.parse();
  const files = mountedFiles(provider, objects);
  for (const { path, content } of files) await writeWhole(join(directory, join("/", path)), content);
  const { server = "", serverName, ca } = adminAccess(state) ?? {};
  const config = kubeconfigFor(provider.name, {
    server,
    serverName,
    ca,
    token: await tokenFor(client, provider, ctx),
  });
  const contexts = config.contexts.map((each) => ({
    ...each,
    context: { ...each.context, namespace: provider.namespace },
  }));
  await writeWhole(join(directory, "kubeconfig"), formatYaml({ ...config, contexts }));

  const [socket, { location }] = [engineSocketIn(provider), engine];
  const mountPaths = (provider.container.volumeMounts ?? [])
    .map(({ mountPath }) => mountPath.replace(/\/$/, ""))
    .filter((mountPath) => files.some(({ path }) => `${path}/`.startsWith(`${mountPath}/`)));
  const local = (text: string): string =>
    text.replace(/^(-[^=]*=)?(\/.*)/s, (whole, flag: string | undefined = "", path: string) => {
      if (path === socket) return flag + location.socket;
      return mountPaths.some((each) => `${path}/`.startsWith(`${each}/`)) ? flag + directory + path : whole;
    });
  const args = [...argumentsOf(provider), ...(source.args ?? [])].map(local);
  const given = Object.entries(environmentOf(provider)).map(([name, value]) => [name, local(value)] as const);
  const certificates = mountPaths.includes(`/tmp/${CERTIFICATES}`) && join(directory, "tmp", CERTIFICATES);
  // Providers that follow Cluster API's own flags have /tmp written into the default of that one.
  const has = (flag: string): boolean => args.some((arg) => arg.split("=")[0] === flag);
  const named = certificates && has("--diagnostics-address") && !has("--webhook-cert-dir");
  return {
    args: [...args, ...(named ? [`--webhook-cert-dir=${certificates}`] : [])],
    env: {
      ...Object.fromEntries(given),
      ...(socket && { DOCKER_HOST: urlOf(location) ? location.socket : `unix://${location.socket}` }),
      ...(certificates && { TMPDIR: join(directory, "tmp") }),
      KUBECONFIG: join(directory, "kubeconfig"),
    },
  };
}

/** On our own terminal, which a debugger needs. It is asked to end with `ctx`, and that is no failure. */
export function runProcess(
  [program = "", ...args]: readonly string[],
  env: Variables,
  ctx: Context,
): Promise<void> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { env, stdio: "inherit" });
    let cancelKill: (() => void) | undefined;
    const unlink = onAbort(ctx.signal, () => {
      child.kill("SIGTERM");
      cancelKill = ctx.clock.after(STOP_GRACE_MS, () => child.kill("SIGKILL"));
    });
    child.once("error", ({ message }) => {
      unlink();
      reject(
        new CapdError("InvalidInput", `cannot run ${program}: ${message}`, { remedy: "Check its path." }),
      );
    });
    child.once("exit", (code, signal) => {
      unlink();
      cancelKill?.();
      if (code === 0 || ctx.signal.aborted || signal === "SIGINT") return resolve();
      reject(
        new CapdError(
          "CommandFailed",
          `${program} ${signal ? `was ended by ${signal}` : `ended with code ${code}`}`,
        ),
      );
    });
  });
}
