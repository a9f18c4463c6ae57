// The options of sessions and runs, and their translation for native/options.h.

const OPTIMIZATION_LEVELS = { disabled: 0, basic: 1, extended: 2, layout: 3, all: 99 };
const EXECUTION_MODES = { sequential: 0, parallel: 1 };
const PRECISIONS = { strict: 0, default: 1, fast: 2, fastest: 3 };

interface Configuration {
  readonly [key: string]: string | number | boolean | Configuration;
}

interface CommonOptions {
  logSeverityLevel?: 0 | 1 | 2 | 3 | 4;
  logVerbosityLevel?: number;
  /** Configuration keys. Nested objects give dotted keys. */
  extra?: Configuration;
}

export interface SessionOptions extends CommonOptions {
  /** If there are any, "cpu" must be among them. */
  executionProviders?: readonly (string | { readonly name: string })[];
  intraOpNumThreads?: number;
  interOpNumThreads?: number;
  graphOptimizationLevel?: keyof typeof OPTIMIZATION_LEVELS;
  executionMode?: keyof typeof EXECUTION_MODES;
  /** How far the arithmetic may go. Without it, ORTOLAN_PRECISION decides. */
  precision?: keyof typeof PRECISIONS;
  freeDimensionOverrides?: Readonly<Record<string, number>>;
  optimizedModelFilePath?: string;
  enableCpuMemArena?: boolean;
  enableMemPattern?: boolean;
  enableProfiling?: boolean;
  profileFilePrefix?: string;
  logId?: string;
}

export interface RunOptions extends CommonOptions {
  tag?: string;
  terminate?: boolean;
}

export const RUN_OPTION_NAMES = [
  "logSeverityLevel",
  "logVerbosityLevel",
  "extra",
  "tag",
  "terminate",
];

export function prepareSessionOptions(options: SessionOptions): object {
  const providers = (options.executionProviders ?? []).map((provider) =>
    typeof provider === "string" ? provider : provider.name,
  );
  if (providers.length > 0 && !providers.includes("cpu")) {
    throw new RangeError(`the only execution provider is cpu, not ${providers.join(" or ")}`);
  }

  const { intraOpNumThreads = 0, interOpNumThreads = 0 } = options;
  const counts = { intraOpNumThreads, interOpNumThreads, ...options.freeDimensionOverrides };
  for (const [name, count] of Object.entries(counts)) {
    if (!Number.isSafeInteger(count) || count < 0) {
      throw new RangeError(`${name} must be a whole number from 0, not ${count}`);
    }
  }

  const extra = flatten(options.extra ?? {});
  if (options.precision !== undefined) {
    choose("precision", PRECISIONS, options.precision);
    extra["ortolan.precision"] = options.precision;
  }

  const { graphOptimizationLevel = "all", executionMode = "sequential" } = options;
  const { enableProfiling, profileFilePrefix = "onnxruntime_profile_" } = options;
  return {
    ...options,
    graphOptimizationLevel: choose(
      "graphOptimizationLevel",
      OPTIMIZATION_LEVELS,
      graphOptimizationLevel,
    ),
    executionMode: choose("executionMode", EXECUTION_MODES, executionMode),
    profileFilePrefix: enableProfiling ? profileFilePrefix : undefined,
    extra,
  };
}

export function prepareRunOptions(options: RunOptions): object {
  return { ...options, extra: flatten(options.extra ?? {}) };
}

function choose(option: string, choices: Record<string, number>, choice: string): number {
  if (Object.hasOwn(choices, choice)) return choices[choice];
  throw new RangeError(
    `${option} must be one of ${Object.keys(choices).join(", ")}, not "${choice}"`,
  );
}

function flatten(configuration: Configuration, prefix = ""): Record<string, string> {
  const entries: Record<string, string> = {};
  for (const [key, value] of Object.entries(configuration)) {
    if (typeof value === "object") Object.assign(entries, flatten(value, `${prefix}${key}.`));
    else entries[prefix + key] = String(typeof value === "boolean" ? Number(value) : value);
  }
  return entries;
}
