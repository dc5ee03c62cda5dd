import { CapdError, createContext, findEngine } from "capd/runtime";

const ctx = createContext({ timeoutMs: 30_000 });
try {
  const runtime = await findEngine().connect(ctx);
  console.log((await runtime.info(ctx)).description);
  for (const { name, state } of await runtime.list({}, ctx)) console.log(name, state);
} catch (error) {
  if (!(error instanceof CapdError)) throw error;
  console.error(`${error.code}: ${error.message}\n${error.remedy ?? ""}`);
  process.exitCode = 1;
} finally {
  ctx.abort();
}
