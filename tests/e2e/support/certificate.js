import fs from "node:fs";
import path from "node:path";

import { output } from "./process.js";
import { tempDir } from "./scratch.js";

/** A self-signed certificate for 127.0.0.1: the paths `cert` and `key`, and its text as `pem`. */
export async function makeCertificate(name = "berth") {
  const dir = tempDir("tls");
  const [cert, key] = [path.join(dir, "cert.pem"), path.join(dir, "key.pem")];
  await output("openssl", [
    ...["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"],
    ...["-subj", `/CN=${name}`, "-addext", "subjectAltName=IP:127.0.0.1"],
    ...["-days", "2", "-out", cert, "-keyout", key],
  ]);
  return { cert, key, pem: fs.readFileSync(cert, "utf8") };
}
