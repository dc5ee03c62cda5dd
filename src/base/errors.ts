export type ErrorCode =
  // The engine.
  | "EngineUnavailable"
  | "EnginePermissionDenied"
  | "EngineIncompatible"
  | "EngineError"
  | "ImageUnavailable"
  | "NameInUse"
  | "AddressInUse"
  | "PortInUse"
  | "NotRunning"
  | "OutputTooLarge"
  | "OutOfCapacity"
  // Either the engine or an API server.
  | "NotFound"
  | "Timeout"
  // An API server.
  | "ApiUnavailable"
  | "ApiError"
  | "Conflict"
  | "Expired"
  | "Forbidden"
  // Nodes and clusters.
  | "BootFailed"
  | "CommandFailed"
  | "InvalidBootstrapData"
  | "ClusterFailed"
  | "PlaneFailed"
  // The user's side.
  | "DownloadFailed"
  | "InvalidInput"
  | "Unsupported"
  | "Usage"
  | "Interrupted"
  | "LockLost"
  | "InternalError";

interface Details {
  /** What the user can do about it, as a full sentence. */
  remedy?: string;
  /** False when trying again with the same input cannot help. */
  retryable?: boolean;
  cause?: unknown;
}

/** Callers branch on `code`, queues read `retryable`, and a person reads the message and the remedy. */
export class CapdError extends Error {
  override readonly name = "CapdError";
  readonly code: ErrorCode;
  readonly remedy: string | undefined;
  readonly retryable: boolean;

  constructor(code: ErrorCode, message: string, details: Details = {}) {
    super(message, { cause: details.cause });
    this.code = code;
    this.remedy = details.remedy;
    this.retryable = details.retryable ?? true;
  }
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is CapdError {
  return error instanceof CapdError && codes.includes(error.code);
}

/** A `catch` handler that turns these codes into `undefined` and rethrows the rest. */
export function ignoring(...codes: ErrorCode[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasCode(error, ...codes)) throw error;
  };
}

/** Under Jest, Node's own errors are of another realm, and no instances of our `Error`. */
function isError(value: unknown): value is Error {
  return value instanceof Error || Object.prototype.toString.call(value) === "[object Error]";
}

/** The `code` of one of Node's own errors, such as `ENOENT`. */
export function systemCode(error: unknown): string | undefined {
  return isError(error) && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

export function messageOf(error: unknown): string {
  return isError(error) ? error.message : String(error);
}

export function toCapdError(error: unknown): CapdError {
  return error instanceof CapdError
    ? error
    : new CapdError("InternalError", messageOf(error), { cause: error });
}

/** Message and remedy as one text, for a condition or an Event. */
export function explain(error: CapdError): string {
  if (!error.remedy) return error.message;
  const separator = error.message.includes("\n") ? "\n" : /[.?!]$/.test(error.message) ? " " : ". ";
  return error.message + separator + error.remedy;
}
