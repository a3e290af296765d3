import * as tus from "tus-js-client";

/** Runs tus-js-client to its end, and gives the upload's URL and each `METHOD status` that it saw. */
export function tusUpload(source, options) {
  const seen = [];
  return new Promise((resolve, reject) => {
    const upload = new tus.Upload(source, {
      retryDelays: [0, 100, 300, 1000, 3000, 5000, 10_000],
      onAfterResponse: (request, response) => {
        seen.push(`${request.getMethod()} ${response.getStatus()}`);
      },
      onError: reject,
      onSuccess: () => resolve({ url: upload.url, seen }),
      ...options,
    });
    upload.start();
  });
}
