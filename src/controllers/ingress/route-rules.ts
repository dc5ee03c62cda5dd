import {
  isPlainName,
  type HeaderChange,
  type HttpBackend,
  type HttpFilter,
  type HttpMatch,
  type HttpRule,
  type PathChange,
} from "../../loadbalancer/http.js";
import type { Problem } from "./backends.js";
import {
  isGranted,
  type BackendReference,
  type HttpRoute,
  type PathModifier,
  type RouteFilter,
  type RouteMatch,
} from "./gateway-api.js";
import type { Observed } from "./observe.js";

/** An HTTPRoute's rules, which have no host yet. */
export interface RouteRules {
  rules: HttpRule[];
  /** What it asks for that is not served. With any, none of it is. */
  unsupported: string[];
  /** Its backends that lead nowhere. Their share of requests gets 500. */
  unresolved: Problem[];
}

const KNOWN_FIELDS = ["name", "matches", "filters", "backendRefs"];

export function rulesOf(route: HttpRoute, seen: Observed): RouteRules {
  const [unsupported, unresolved]: [string[], Problem[]] = [[], []];
  const rules = (route.spec.rules ?? []).flatMap((rule, index) => {
    const refuse = (what: string): void =>
      void unsupported.push(`rules[${index}]: ${what} is not supported.`);
    for (const field of Object.keys(rule)) if (!KNOWN_FIELDS.includes(field)) refuse(field);
    const filtersOf = (given: RouteFilter[] = []): HttpFilter[] =>
      given.flatMap((filter) => filterOf(filter, refuse) ?? []);
    const filters = filtersOf(rule.filters);
    const weighted = (rule.backendRefs ?? [])
      .map((reference): HttpBackend => {
        const found = serversOf(route, reference, seen);
        if (!Array.isArray(found)) unresolved.push(found);
        const { weight = 1 } = reference;
        return {
          weight,
          filters: [...filters, ...filtersOf(reference.filters)],
          servers: Array.isArray(found) ? found : undefined,
        };
      })
      .filter(({ weight }) => weight > 0);
    const backends = weighted.length > 0 ? weighted : [{ weight: 1, filters }];
    return (rule.matches?.length ? rule.matches : [{}]).map((match) => ({
      match: matchOf(match, refuse),
      backends,
    }));
  });
  return { rules, unsupported, unresolved };
}

function serversOf(
  route: HttpRoute,
  reference: BackendReference,
  seen: Observed,
): ReturnType<Observed["backends"]["serversOf"]> {
  const { group = "", kind = "Service", name, namespace = route.metadata.namespace, port } = reference;
  if (group !== "" || kind !== "Service")
    return { reason: "InvalidKind", message: `The backend ${name} is a ${kind}, and has to be a Service.` };
  if (!isGranted(seen.grants, route, kind, reference))
    return {
      reason: "RefNotPermitted",
      message: `No ReferenceGrant in ${namespace} lets this route use the Service ${name}.`,
    };
  return seen.backends.serversOf({ namespace, name }, port);
}

type Refuse = (what: string) => void;

function checkName(name: string, refuse: Refuse): void {
  if (!isPlainName(name))
    refuse(`the name ${JSON.stringify(name)}, which has more than letters, digits, '-', '_' and '.',`);
}

function matchOf(
  { path = {}, method, headers = [], queryParams = [] }: RouteMatch,
  refuse: Refuse,
): HttpMatch {
  if ([path, ...headers, ...queryParams].some(({ type }) => type === "RegularExpression"))
    refuse("RegularExpression");
  for (const { name } of [...headers, ...queryParams]) checkName(name, refuse);
  // Of two that differ only in case, the first counts.
  const distinct = headers.filter(
    ({ name }, index) =>
      headers.findIndex((other) => other.name.toLowerCase() === name.toLowerCase()) === index,
  );
  return {
    path: { exact: path.type === "Exact", value: path.value ?? "/" },
    method,
    headers: distinct,
    query: queryParams,
  };
}

function headersOf(change: HeaderChange = {}, refuse: Refuse): HeaderChange {
  const { set = [], add = [], remove = [] } = change;
  for (const name of [...[...set, ...add].map((header) => header.name), ...remove]) checkName(name, refuse);
  for (const { name, value } of [...set, ...add])
    if (/[^\t\P{Cc}]/u.test(value)) refuse(`a control character in the header ${JSON.stringify(name)}`);
  return change;
}

function pathOf(modifier: PathModifier | undefined, refuse: Refuse): PathChange | undefined {
  if (!modifier) return undefined;
  const value = modifier.replaceFullPath ?? modifier.replacePrefixMatch ?? "";
  if (!/^(\/[!-~]*)?$/.test(value) || /[?#]/.test(value))
    refuse(`${JSON.stringify(value)}, which is no path of a URL,`);
  return { whole: modifier.type === "ReplaceFullPath", value };
}

function filterOf(filter: RouteFilter, refuse: Refuse): HttpFilter | undefined {
  switch (filter.type) {
    case "RequestHeaderModifier":
      return { type: "request", headers: headersOf(filter.requestHeaderModifier, refuse) };
    case "ResponseHeaderModifier":
      return { type: "response", headers: headersOf(filter.responseHeaderModifier, refuse) };
    case "URLRewrite":
      return {
        type: "rewrite",
        host: filter.urlRewrite?.hostname,
        path: pathOf(filter.urlRewrite?.path, refuse),
      };
    case "RequestRedirect": {
      const { statusCode: status = 302, scheme, hostname: host, port, path } = filter.requestRedirect ?? {};
      return { type: "redirect", status, scheme, host, port, path: pathOf(path, refuse) };
    }
    default:
      refuse(`the filter ${filter.type}`);
      return undefined;
  }
}
