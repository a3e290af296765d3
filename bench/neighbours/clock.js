/** Milliseconds on a clock that all threads share. */
export function now() {
  return Number(process.hrtime.bigint()) / 1e6;
}
