/** Pieces of Ignition configurations, shaped as bootstrap providers emit them. */

export const dataUrl = (text: string) => `data:,${encodeURIComponent(text)}`;

export const base64Url = (bytes: Buffer) => `data:;base64,${bytes.toString("base64")}`;

export const inlineFile = (path: string, text: string, rest = {}) => ({
  path,
  contents: { source: dataUrl(text) },
  ...rest,
});

export const oneShot = (name: string, command: string, unitSettings = "") => ({
  name,
  enabled: true,
  contents: `[Unit]\nDescription=${name.split(".")[0]}\n${unitSettings}\n[Service]\nType=oneshot\nExecStart=${command}\n[Install]\nWantedBy=multi-user.target\n`,
});

export const ignition = (version: string, sections = {}, config = {}) =>
  Buffer.from(JSON.stringify({ ignition: { version, config }, ...sections }));
