import { CapdError } from "../base/errors.js";
import { isRecord, type Condition, type Manifest } from "../base/objects.js";
import { GROUP, OLD_VERSION, roleOf, VERSION, type Role } from "./kinds.js";
import { isStuck, LOAD_BALANCER_CONDITION, MACHINE_CONDITION, POOL_CONDITION } from "./names.js";
import { withSettings } from "./settings.js";

/** The API server also converts parts of objects, for server-side apply, so any field may be absent. */
type Fields = Record<string, unknown>;

function fieldsOf(value: unknown): Fields {
  return isRecord(value) ? value : {};
}

/** The fields that have a value, or undefined if none has. v1beta2 refuses an empty object in several places. */
function present(fields: Fields): Fields | undefined {
  const entries = Object.entries(fields).filter(([, value]) => value !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

interface Direction {
  failureDomains(domains: unknown): unknown;
  spec(spec: Fields, role: Role): Fields;
  status(status: Fields, role: Role): Fields;
  templateMetadata(metadata: unknown): unknown;
}

const UP: Direction = {
  failureDomains(byName) {
    const names = Object.keys(fieldsOf(byName)).toSorted();
    return names.length > 0
      ? names.map((name) => ({ name, ...fieldsOf(fieldsOf(byName)[name]) }))
      : undefined;
  },
  spec(spec, role) {
    if (role.startsWith("pool")) return spec;
    const { host, port } = fieldsOf(spec.controlPlaneEndpoint);
    const controlPlaneEndpoint = present({ host: host || undefined, port: port || undefined });
    return { ...spec, controlPlaneEndpoint, providerID: spec.providerID || undefined };
  },
  status({ conditions, v1beta2, ready, ...rest }, role) {
    return {
      ...rest,
      ...(role === "pools" ? { ready } : { initialization: present({ provisioned: ready }) }),
      conditions: fieldsOf(v1beta2).conditions,
      deprecated: present({ v1beta1: present({ conditions }) }),
    };
  },
  templateMetadata: (metadata) => present(fieldsOf(metadata)),
};

const DOWN: Direction = {
  failureDomains(list) {
    if (!Array.isArray(list)) return undefined;
    return Object.fromEntries(list.map(fieldsOf).map(({ name, ...rest }) => [String(name), rest]));
  },
  spec: (spec) => spec,
  status({ conditions, deprecated, initialization, ...rest }, role) {
    return {
      ...rest,
      ...(role === "pools" ? { initialization } : { ready: fieldsOf(initialization).provisioned }),
      conditions: fieldsOf(fieldsOf(deprecated).v1beta1).conditions,
      v1beta2: present({ conditions }),
    };
  },
  templateMetadata: (metadata) => metadata,
};

function convertWith(direction: Direction, object: Manifest, role: Role): Fields {
  const withDomains = (fields: object): Fields => ({
    ...fields,
    failureDomains: direction.failureDomains(fieldsOf(fields).failureDomains),
  });
  const spec = (given: unknown): unknown =>
    isRecord(given) ? withSettings(direction.spec(given, role), withDomains) : given;
  if (!role.endsWith("Templates")) {
    const status = isRecord(object.status)
      ? withDomains(direction.status(object.status, role))
      : object.status;
    return { ...object, spec: spec(object.spec), status };
  }
  const { template } = fieldsOf(object.spec);
  if (!isRecord(template)) return object;
  const converted = { metadata: direction.templateMetadata(template.metadata), spec: spec(template.spec) };
  return { ...object, spec: { template: converted } };
}

/** One of our objects in another of its versions. Going there and back loses nothing but empty values. */
export function convert(object: Manifest, apiVersion: string): Manifest {
  if (object.apiVersion === apiVersion) return object;
  const [current, old] = [`${GROUP}/${VERSION}`, `${GROUP}/${OLD_VERSION}`];
  const role = roleOf(object);
  if (!role || ![object.apiVersion, apiVersion].every((version) => version === current || version === old)) {
    throw new CapdError(
      "Unsupported",
      `cannot convert a ${object.kind} from ${object.apiVersion} to ${apiVersion}`,
    );
  }
  // Through JSON, which drops the fields that are now undefined.
  const converted = convertWith(apiVersion === current ? UP : DOWN, object, role);
  return JSON.parse(JSON.stringify({ ...converted, apiVersion })) as Manifest;
}

/** The conditions that v1beta1 had, by their present names. */
const OLD_TYPES = new Map([
  ...["Ready", LOAD_BALANCER_CONDITION, MACHINE_CONDITION.container, POOL_CONDITION].map(
    (type) => [type, type] as const,
  ),
  [MACHINE_CONDITION.bootstrap, "BootstrapExecSucceeded"],
]);

/** `status.deprecated`, from which a client of v1beta1 gets its `status.conditions`. */
export function deprecatedStatus(conditions: readonly Condition[]): object {
  const old = conditions.flatMap(({ type, status, reason, message, lastTransitionTime }) => {
    if (!OLD_TYPES.has(type)) return [];
    const severity = status === "False" ? (isStuck(reason) ? "Error" : "Info") : undefined;
    const why = status === "True" ? {} : { reason, message: message || undefined, severity };
    return [{ type: OLD_TYPES.get(type), status, lastTransitionTime, ...why }];
  });
  return { v1beta1: { conditions: old } };
}
