// Stores that the first release made open whole. tests/formats/make-format-1.js says what they hold.

import { describe, test } from "node:test";

import { needsS3 } from "./support/index.js";
import { manifestClaims, Upgrade } from "./support/manifest.js";
import { restoreStore, storeKinds } from "./support/old-store.js";

describe("a format 1 store opens whole", { concurrency: true }, () => {
  for (const kind of storeKinds) {
    const options = kind.storage === "s3" ? needsS3 : {};
    test(`on ${kind.database} and ${kind.storage}`, options, async (t) => {
      const upgrade = await Upgrade.prepare(t, await restoreStore(kind));
      await upgrade.server.start();
      for (const [claim, assertClaim] of Object.entries(manifestClaims))
        await t.test(claim, () => assertClaim(upgrade, []));
    });
  }
});
