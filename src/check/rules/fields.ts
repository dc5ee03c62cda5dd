import { finding, type Finding, type Rule } from "../catalog.js";
import { contractLabel, type Contract, type Infrastructure, type Role } from "../definitions.js";
import { fieldAt } from "../schema.js";

interface Field {
  path: string;
  type: string;
  /** What its absence breaks, and what follows from that. Without it the field is optional. */
  absent?: readonly [Rule, string];
  /** The types of fields that it must have within it, if it is there. */
  holds?: Readonly<Record<string, string>>;
  /** The same for fields that it may lack. */
  mayHold?: Readonly<Record<string, string>>;
}

const NEVER_READY = "Cluster API waits for it forever";

const CONDITIONS: Field = {
  path: "status.conditions",
  type: "array",
  absent: ["conditions", "nothing can say why the object is not ready"],
  holds: { "[].type": "string", "[].status": "string" },
};

const TEMPLATE: Field[] = [
  {
    path: "spec.template.spec",
    type: "object",
    absent: ["template-spec", "objects made from the template have no spec"],
  },
  {
    path: "spec.template.metadata",
    type: "object",
    absent: [
      "template-metadata",
      "the template cannot give labels or annotations to the objects made from it",
    ],
  },
];

function fieldsOf(role: Role, contract: Contract): Field[] {
  const old = contract === "v1beta1";
  const path = old ? "status.ready" : "status.initialization.provisioned";
  const provisioned: Field = { path, type: "boolean", absent: ["provisioned", NEVER_READY] };
  switch (role) {
    case "cluster":
      return [
        provisioned,
        CONDITIONS,
        {
          path: "spec.controlPlaneEndpoint",
          type: "object",
          absent: ["endpoint", "the user or the control plane provider has to supply the endpoint"],
          holds: { host: "string", port: "integer" },
        },
        old
          ? {
              path: "status.failureDomains",
              type: "object",
              mayHold: { "*": "object", "*.controlPlane": "boolean" },
            }
          : {
              path: "status.failureDomains",
              type: "array",
              holds: { "[].name": "string" },
              mayHold: { "[].controlPlane": "boolean" },
            },
      ];
    case "machine":
      return [
        provisioned,
        CONDITIONS,
        { path: "spec.providerID", type: "string", absent: ["provider-id", "no Machine can find its Node"] },
        { path: "status.addresses", type: "array", holds: { "[].type": "string", "[].address": "string" } },
        { path: "status.failureDomain", type: "string" },
        { path: "spec.failureDomain", type: "string" },
      ];
    case "pool":
      return [
        // Whatever the labels say, and although the contract v1beta2 names another field.
        {
          path: "status.ready",
          type: "boolean",
          absent: ["pool-ready", `${NEVER_READY}: v1.14 reads no other field of a pool for that`],
        },
        ...(old
          ? []
          : [
              {
                ...provisioned,
                absent: [
                  "pool-provisioned",
                  "the pool will not become ready once Cluster API stops reading status.ready",
                ] as const,
              },
            ]),
        CONDITIONS,
        {
          path: "spec.providerIDList",
          type: "array",
          absent: ["pool-provider-ids", "the MachinePool cannot find its Nodes"],
          holds: { "[]": "string" },
        },
        {
          path: "status.replicas",
          type: "integer",
          absent: ["pool-replicas", "the MachinePool cannot report its size"],
        },
        { path: "status.infrastructureMachineKind", type: "string" },
      ];
    case "machineTemplate":
      return [
        ...TEMPLATE,
        { path: "status.capacity", type: "object" },
        {
          path: "status.nodeInfo",
          type: "object",
          mayHold: { architecture: "string", operatingSystem: "string" },
        },
      ];
    default:
      return TEMPLATE;
  }
}

/** Holds the version that each contract label selects to that contract's fields. */
export function* checkFields({ entry, role, claims }: Infrastructure): Generator<Finding> {
  for (const { contract, version } of claims) {
    if (!version) continue;
    // Core takes a template with no spec for one that has nothing to set.
    if (role.endsWith("Template") && fieldAt(version.schema, "spec") === "absent") continue;
    const otherwise =
      contract === claims[0]?.contract ? "" : `, or take it out of the label ${contractLabel(contract)}`;
    const subject = `the version ${version.name}, under the contract ${contract},`;
    const broken = (rule: Rule, problem: string, path: string, type: string): Finding =>
      finding(
        rule,
        entry,
        `${subject} ${problem}`,
        `Give ${version.name} the field ${shown(path)}, of type ${type}${otherwise}.`,
      );
    const mistyped = (path: string, type: string): Finding | undefined => {
      const field = fieldAt(version.schema, path);
      if (typeof field === "string" || field.type === type) return undefined;
      const actual = typeof field.type === "string" ? `the type ${field.type}` : "no single type";
      return broken(
        "field-type",
        `gives ${shown(path)} ${actual}, which Cluster API cannot read`,
        path,
        type,
      );
    };

    for (const { path, type, absent, holds = {}, mayHold } of fieldsOf(role, contract)) {
      if (fieldAt(version.schema, path) === "absent") {
        if (absent) yield broken(absent[0], `has no ${path}, so ${absent[1]}`, path, type);
        continue;
      }
      const wrong = mistyped(path, type);
      if (wrong) {
        yield wrong;
        continue;
      }
      for (const [name, innerType] of Object.entries({ ...holds, ...mayHold })) {
        const inner = `${path}.${name}`;
        const problem =
          name in holds && fieldAt(version.schema, inner) === "absent"
            ? broken("field-type", `has no ${shown(inner)}`, inner, innerType)
            : mistyped(inner, innerType);
        if (problem) yield problem;
      }
    }
  }
}

function shown(path: string): string {
  return path.replaceAll(".[]", "[]");
}
