import { delimiter } from "node:path";
import { CapdError } from "../../base/errors.js";

/** `kubernetes:CONTEXT?namespace=NAME&kubeconfig=FILE`. What it leaves out is as kubectl has it. */
export interface HostAddress {
  context?: string;
  namespace?: string;
  kubeconfig?: string[];
}

export const SCHEME = "kubernetes:";

export function parseAddress(address: string, origin: string): HostAddress {
  const [context = "", query] = address.slice(SCHEME.length).split("?");
  const { namespace, kubeconfig, ...others } = Object.fromEntries(new URLSearchParams(query));
  if (address.startsWith(SCHEME) && !context.startsWith("//") && Object.keys(others).length === 0) {
    return {
      context: new URLSearchParams(`context=${context.replaceAll("+", "%2B")}`).get("context") || undefined,
      namespace: namespace || undefined,
      kubeconfig: kubeconfig ? kubeconfig.split(delimiter) : undefined,
    };
  }
  throw new CapdError("Unsupported", `${origin} is not the address of a host cluster`, {
    remedy: `Leave it out for kubectl's current context, or give ${SCHEME}CONTEXT, which may end in ?namespace=NAME&kubeconfig=FILE.`,
    retryable: false,
  });
}

export function formatAddress({ context = "", namespace, kubeconfig }: HostAddress): string {
  const escaped = (text: string): string => text.replace(/[%?&+]/g, encodeURIComponent);
  const query = Object.entries({ namespace, kubeconfig: kubeconfig?.join(delimiter) }).flatMap(
    ([key, value]) => (value ? `${key}=${escaped(value)}` : []),
  );
  return [SCHEME + escaped(context), query.join("&")].filter(Boolean).join("?");
}
