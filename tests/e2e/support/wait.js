// @ts-nocheck: test code, which the benchmark imports too.
import { setTimeout as sleep } from "node:timers/promises";

export { sleep };

/**
 * Polls until `condition` gives a truthy value, and gives that. A throw counts as "not yet", and
 * the last one is the cause of the error at the deadline.
 */
export async function until(condition, what = String(condition), timeoutMs = 60_000) {
  const deadline = Date.now() + timeoutMs;
  for (let pauseMs = 5; ; pauseMs = Math.min(pauseMs * 1.5, 200)) {
    let cause;
    try {
      const value = await condition();
      if (value) return value;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline) throw new Error(`timed out waiting for ${what}`, { cause });
    await sleep(pauseMs);
  }
}
