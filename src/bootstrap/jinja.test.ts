import { expect, test } from "vitest";
import { formatYaml } from "../base/yaml.js";
import { compilePlan } from "./compile.js";
import { renderJinja } from "./jinja.js";

const node = { hostname: "node-1", providerID: "docker:////node-1", ipv4: "127.0.0.9", rootless: false };

function compile(text: string) {
  const config = formatYaml({ write_files: [{ path: "/a", content: `${text}\n` }] });
  const { files, skipped } = compilePlan({ value: Buffer.from(`## template: jinja\n${config}`) }, node);
  return { text: files[0].content.toString().trimEnd(), skipped };
}

test.each([
  ["{{ ds.meta_data.local_hostname | lower }}", "ds.meta_data.local_hostname"],
  ["{{-v1.local_hostname|lower-}}", "v1.local_hostname"],
  ["{{ local_hostname | upper }}", "local_hostname"],
  ["{{ ds.meta_data.hostname.split('.')[0] }}", "ds.meta_data.hostname"],
  [String.raw`{{ ds.meta_data[\"local-ipv4\"] | default(\"hunter2\") }}`, "ds.meta_data.local_ipv4"],
  ["{{ 'hunter2-' ~ v1.instance_id }}", "v1.instance_id"],
  ["{{ '{}'.format(v1.hostname) }}", "v1.hostname"],
  ["{{ v1.hostname\n  | lower }}", "v1.hostname"],
  ["{% if v1.region == 'hunter2' %}a{% endif %}", "v1.region"],
])("%s stays, and is reported by its variable alone", (text, name) => {
  const compiled = compile(text);
  expect(compiled).toEqual({ text, skipped: [expect.stringContaining(`uses ${name} is not evaluated`)] });
  expect(compiled.skipped[0]).not.toContain("hunter2");
});

test("instance data of another source is reported as unknown", () => {
  expect(compile("{{ ds.ec2_metadata.region }}").skipped).toEqual([
    expect.stringContaining("{{ ds.ec2_metadata.region }} is not known"),
  ]);
});

test.each([
  "{{ .Values.v1.name | lower }}",
  "{{ range $v1.items }}",
  '{{ index .Labels "api v1.2" }}',
  "{{ name }} v1.hostname {{ end }}",
  "{% raw %}{{ v1.hostname | lower }}{% endraw %}",
])("%s is not reported", (text) => {
  expect(compile(text).skipped).toEqual([]);
});

test("a dash before the closing braces is no part of the name", () => {
  expect(compile("{{-v1.hostname-}}")).toEqual({ text: "node-1", skipped: [] });
});

test("a name of millions of parts is reported by its beginning", () => {
  const { unevaluated } = renderJinja(`## template: jinja\n{{ v1${".a".repeat(2 ** 23)} | lower }}`, node);
  expect(unevaluated).toEqual([`v1${".a".repeat(8)}`]);
});
