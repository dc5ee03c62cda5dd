import type { V1IngressBackend } from "@kubernetes/client-node";
import type { Ingress } from "../../kube/builtins.js";
import type { HttpBackend, HttpListener, HttpRule } from "../../loadbalancer/http.js";
import { certificateOf } from "./certificates.js";
import { CONTROLLER } from "./gateway-api.js";
import type { Observed } from "./observe.js";

/** An Ingress as rules. */
export interface IngressPlan {
  ingress: Ingress;
  /** False if it names a class that does not exist. */
  served: boolean;
  rules: HttpRule[];
  /** For requests that no rule matches. */
  fallback?: HttpRule;
  certificates: HttpListener["certificates"];
  /** What of it is not served, and why. */
  problems: string[];
}

const CLASS_ANNOTATION = "kubernetes.io/ingress.class";
const EVERY_PATH = { exact: false, value: "/" };
/** Other controllers take their settings from these. */
const FOREIGN_SETTING =
  /^([\w-]+\.)*(ingress\.kubernetes\.io|nginx\.org|haproxy\.org|konghq\.com|projectcontour\.io)\//;

/** Undefined if it is another controller's. */
export function planIngress(ingress: Ingress, seen: Observed): IngressPlan | undefined {
  const { metadata, spec = {} } = ingress;
  const { namespace, annotations = {} } = metadata;
  const className = spec.ingressClassName ?? annotations[CLASS_ANNOTATION];
  const named = seen.ingressClasses.find((each) => each.metadata.name === className);
  if (named && named.spec?.controller !== CONTROLLER) return undefined;
  if (className !== undefined && !named) {
    const problem = `There is no IngressClass ${className}. To have capd serve it, name the class capd, or none.`;
    return { ingress, served: false, rules: [], certificates: [], problems: [problem] };
  }

  const problems = Object.keys(annotations)
    .filter((key) => FOREIGN_SETTING.test(key))
    .map(
      (key) =>
        `The annotation ${key} is another controller's, and has no effect. An HTTPRoute has filters for most of these.`,
    );
  const backendsOf = ({ service }: V1IngressBackend): HttpBackend[] => {
    const found = service
      ? seen.backends.serversOf({ namespace, name: service.name }, service.port?.number ?? service.port?.name)
      : { message: "A backend has to be a Service." };
    if (!Array.isArray(found)) problems.push(found.message);
    return [{ weight: 1, filters: [], servers: Array.isArray(found) ? found : undefined }];
  };
  const rules = (spec.rules ?? []).flatMap(({ host, http }) =>
    (http?.paths ?? []).flatMap(({ path = "/", pathType, backend }): HttpRule[] => {
      if (pathType === "ImplementationSpecific" && /[*()[\]$^|?]/.test(path)) {
        problems.push(
          `The path ${JSON.stringify(path)} is not served: ImplementationSpecific is a prefix here, and no pattern.`,
        );
        return [];
      }
      const match = { host, oneLabel: true, path: { exact: pathType === "Exact", value: path } };
      return [{ match, backends: backendsOf(backend) }];
    }),
  );
  const fallback = spec.defaultBackend && {
    match: { path: EVERY_PATH },
    backends: backendsOf(spec.defaultBackend),
  };
  const certificates = (spec.tls ?? []).flatMap(({ hosts = [], secretName }) => {
    const pem = secretName
      ? certificateOf(seen.secrets, { namespace, name: secretName })
      : { message: "An entry of tls has no secretName." };
    if (typeof pem === "string") return hosts.length > 0 ? hosts.map((host) => ({ host, pem })) : [{ pem }];
    problems.push(pem.message);
    return [];
  });
  return { ingress, served: true, rules, fallback, certificates, problems: [...new Set(problems)] };
}
