import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { parseYaml } from "../../src/base/yaml.js";
import { LAB } from "../../test/support/prerequisites.js";
import { hasEngine } from "../support/engine.js";
import { start, User } from "../support/user.js";
import { hasExtra } from "./support/kubectl.js";

/** Beside the core, which every implementation has to pass. */
const EXTENDED = [
  "GatewayPort8080",
  "HTTPRoute303RedirectStatusCode",
  "HTTPRoute307RedirectStatusCode",
  "HTTPRoute308RedirectStatusCode",
  "HTTPRouteBackendProtocolH2C",
  "HTTPRouteBackendProtocolWebSocket",
  "HTTPRouteBackendRequestHeaderModification",
  "HTTPRouteDestinationPortMatching",
  "HTTPRouteHostRewrite",
  "HTTPRouteMethodMatching",
  "HTTPRouteNamedRouteRule",
  "HTTPRouteParentRefPort",
  "HTTPRoutePathRedirect",
  "HTTPRoutePathRewrite",
  "HTTPRoutePortRedirect",
  "HTTPRouteQueryParamMatching",
  "HTTPRouteResponseHeaderModification",
  "HTTPRouteSchemeRedirect",
];

test.runIf(hasEngine && hasExtra("gateway-api"))(
  "Gateway API's conformance suite passes for HTTPRoute",
  async () => {
    const user = new User();
    onTestFinished(() => user.leave());
    const images = readFileSync(join(LAB, "extras/gateway-images"), "utf8").trim().split("\n");
    await user.capd(
      "up",
      "--config",
      user.write("capd.yaml", JSON.stringify({ workers: 1, gatewayApi: true, images })),
    );
    const report = join(user.directory, "report.yaml");
    const flags = {
      "gateway-class": "capd",
      "conformance-profiles": "GATEWAY-HTTP",
      "supported-features": ["Gateway", "HTTPRoute", "ReferenceGrant", ...EXTENDED].join(),
      "cleanup-base-resources": false,
      "report-output": report,
      organization: "capd",
      project: "capd",
      url: "https://example.invalid",
      version: "0",
      contact: "none",
    };
    const args = Object.entries(flags).map(([name, value]) => `-${name}=${value}`);
    const { code, stdout } = await start(
      [join(LAB, "extras/bin/gateway-conformance"), "-test.run=^TestConformance$", "-test.v", ...args],
      { env: user.env },
    ).done;
    const log = join(LAB, "gateway-conformance.log");
    writeFileSync(log, stdout);
    expect(code, [...(stdout.match(/--- FAIL.*/g) ?? []), `See ${log}`].join("\n")).toBe(0);
    const [{ core, extended }] = parseYaml(readFileSync(report, "utf8"), report)[0].value.profiles;
    console.log({ core: core.statistics, extended: extended.statistics });
    expect([core.result, extended.result]).toEqual(["success", "success"]);
  },
);
