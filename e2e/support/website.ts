import { get } from "node:http";
import { text } from "node:stream/consumers";
import { TOOLS_IMAGE } from "./engine.js";

/** A Deployment and a Service of type LoadBalancer. `page` is JavaScript, and by default gives the name. */
export function website(
  name: string,
  { image = TOOLS_IMAGE, page = JSON.stringify(name), nodePort, delayMs = 0, ...container } = {},
) {
  const [metadata, labels] = [{ name }, { app: name }];
  const listen = `http.createServer((_, response) => response.end(${page})).listen(8080, () => console.log("listening"))`;
  const containers = [
    {
      name,
      image,
      command: ["node", "-e", `setTimeout(() => ${listen}, ${delayMs})`],
      readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1 },
      ...container,
    },
  ];
  const template = { metadata: { labels }, spec: { containers, terminationGracePeriodSeconds: 1 } };
  const ports = [{ port: 80, targetPort: 8080, nodePort }];
  return [
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata,
      spec: { selector: { matchLabels: labels }, template },
    },
    { apiVersion: "v1", kind: "Service", metadata, spec: { type: "LoadBalancer", selector: labels, ports } },
  ];
}

/** One try, on a new connection. */
export async function pageAt(url: string) {
  const options = { agent: false, signal: AbortSignal.timeout(5000) };
  return text(await new Promise((resolve, reject) => get(url, options, resolve).on("error", reject)));
}
