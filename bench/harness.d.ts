import type { SpawnOptions } from "node:child_process";

type Outcome = { code: number | null; stdout: string; stderr: string };
type RunOptions = { cwd?: string; env?: object; timeoutMs?: number };
type Settings = Record<string, string | number | boolean>;

export const KiB: number;
export const MiB: number;
export const binary: string;
export const repository: string;
export const jwtSettings: Settings;

export class Child {
  constructor(program: string, args: string[], options?: SpawnOptions & { lastSignal?: string });
  pid: number;
  ended: boolean;
  exited: Promise<unknown>;
  stderr: string;
  background(): Child;
  wait(timeoutMs?: number): Promise<Outcome>;
  end(signal?: string): Promise<Outcome>;
}

interface Server {
  pid: number;
  filesUrl: string;
  dataDir: string;
  start(): Promise<unknown>;
  stop(): Promise<unknown>;
  upload(content: string): Promise<string>;
  create(length: number): Promise<string>;
  api(method: string, path: string): Promise<{ json: { uploads: unknown[] } }>;
  cli(args: string[], options?: RunOptions): Promise<Outcome>;
  close(): Promise<void>;
}

interface Store {
  dir: string;
  stop(): Promise<Outcome>;
}

interface S3 extends Store {
  bucket: string;
  endpoint: string;
  port: number;
  env: Record<string, string>;
  child: Child;
  expect(
    method: string,
    key: string,
    options?: { query?: object; body?: string | Buffer; unsigned?: boolean },
  ): Promise<{ headers: Record<string, string>; body: Buffer }>;
}

interface SlowDisk {
  dir: string;
  delay(millisecondsByKind: Record<string, number>): Promise<void>;
  throttle(mibPerSecond: number): Promise<void>;
  skipSyncs(): Promise<void>;
}

export function mountSlowDisk(): Promise<SlowDisk>;
export function makeVolume(
  sizeBytes: number,
  format: string,
  imageDir: string,
): Promise<{ dir: string; device: string }>;
export function makeTempDirsIn(dir: string): void;
export function startRelay(
  owner: { after(close: () => void): void },
  server: { port: number },
): Promise<{ url: string; up: { alter(piece: Buffer): void } }>;
export function startServer(test: null, settings: Settings, options: object): Promise<Server>;
export function copyOnlyUpload(server: Server, count: number): Promise<string>;
export function startPostgres(): Promise<Store & { url(): string }>;
export function startS3(): Promise<S3>;
export function berth(args: string[], options?: RunOptions): Promise<Outcome>;
export function output(program: string, args: string[]): Promise<string>;
export function environment(extra?: object): NodeJS.ProcessEnv;
export function flags(settings: Settings): string[];
export function freePort(): Promise<number>;
export function tempDir(name?: string): string;
export function content(size: number, seed?: number): Buffer;
export function elements(xml: Buffer, name: string): string[];
export function jwt(claims?: object): string;
export function sleep(ms: number): Promise<void>;
export function until(condition: () => unknown, what: string): Promise<unknown>;
