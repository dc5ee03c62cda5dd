import { execFile } from "node:child_process";
import { z } from "zod";
import { onAbort, scope, type Context } from "../base/context.js";
import { formatDuration } from "../base/duration.js";
import { CapdError } from "../base/errors.js";
import type { Variables } from "../base/variables.js";

/** A kubeconfig's `exec`. */
export const execSchema = z.object({
  apiVersion: z.string().nullish(),
  command: z.string().min(1),
  args: z.array(z.coerce.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.coerce.string().default("") })).nullish(),
  installHint: z.string().nullish(),
  provideClusterInfo: z.boolean().nullish(),
});
export type ExecConfig = z.infer<typeof execSchema>;

const credentialSchema = z
  .object({
    token: z.string().nullish(),
    clientCertificateData: z.string().nullish(),
    clientKeyData: z.string().nullish(),
    expirationTimestamp: z.iso.datetime({ offset: true }).nullish(),
  })
  .refine(({ token, clientCertificateData: cert, clientKeyData: key }) => !cert === !key && (token || cert));
export type Credential = z.infer<typeof credentialSchema>;

/** Shorter than a request's, so that the plugin gets the blame and not the server. */
const TIMEOUT_MS = 30_000;
const TRY_KUBECTL =
  "Run kubectl with the same kubeconfig to see what the plugin says. Here it has no terminal.";

/** A program that gives credentials. Its output may hold a secret, so no error repeats it. */
export class CredentialPlugin {
  readonly #config: ExecConfig;
  readonly #env: Variables;
  #kept: Credential | undefined;
  #running: Promise<Credential> | undefined;

  /** `cluster` is what `provideClusterInfo` asks for. */
  constructor(config: ExecConfig, cluster: object, env: Variables) {
    const spec = { interactive: false, ...(config.provideClusterInfo && { cluster }) };
    this.#config = config;
    this.#env = {
      ...env,
      ...Object.fromEntries((config.env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion: config.apiVersion, kind: "ExecCredential", spec }),
    };
  }

  /** The last credential, until it expires or is forgotten. Calls that overlap share one run, and its `ctx`. */
  async credential(ctx: Context): Promise<Credential> {
    const expiry = this.#kept?.expirationTimestamp;
    if (this.#kept && (!expiry || ctx.clock.now() < Date.parse(expiry))) return this.#kept;
    this.#running ??= this.#run(ctx).finally(() => (this.#running = undefined));
    return await this.#running;
  }

  /** One that has been replaced already leaves its successor alone. */
  forget(credential: Credential): void {
    if (this.#kept === credential) this.#kept = undefined;
  }

  async #run(ctx: Context): Promise<Credential> {
    const error = (): Error => this.#failure(`gave no answer within ${formatDuration(TIMEOUT_MS)}`);
    using limited = scope(ctx, { ms: TIMEOUT_MS, error });
    const output = await this.#output(limited.signal);
    try {
      this.#kept = z.object({ status: credentialSchema }).parse(JSON.parse(output)).status;
      return this.#kept;
    } catch {
      throw this.#failure("printed no ExecCredential with a token, or with a certificate and its key");
    }
  }

  #output(signal: AbortSignal): Promise<string> {
    const { command, args, installHint } = this.#config;
    return new Promise((resolve, reject) => {
      const child = execFile(command, args ?? [], { env: this.#env }, (error, stdout) => {
        if (!error) resolve(stdout);
        else if (error.code !== "ENOENT") reject(this.#failure(`failed (${error.code ?? error.signal})`));
        else
          reject(this.#failure("is not installed", installHint || "Install it, or correct the kubeconfig."));
      });
      child.stdin?.end();
      onAbort(signal, () => {
        child.kill("SIGKILL");
        // Its own children may hold these open.
        for (const pipe of [child.stdout, child.stderr]) pipe?.destroy();
        reject(signal.reason);
      });
    });
  }

  #failure(problem: string, remedy = TRY_KUBECTL): CapdError {
    return new CapdError("CommandFailed", `the credential plugin ${this.#config.command} ${problem}`, {
      remedy,
    });
  }
}
