// Downloads, and the browser's cache of tokenizer files. Files stay blobs, so the page never reads their bytes.
import { clear, createStore, get, set } from "idb-keyval";

const store = createStore("maskscope-tokenizers-v1", "files");

/** Resolves to the file, or to the HTTP status that refused it. One that is too large counts as 413. */
export async function fetchFile(
  url: string,
  token: string,
  mostBytes: number,
  signal: AbortSignal,
  onProgress: (received: number, total: number) => void,
): Promise<File | number> {
  const headers: HeadersInit = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(url, { headers, signal, credentials: "omit", referrerPolicy: "no-referrer" });
  if (!response.ok || !response.body) return response.status;
  const total = Number(response.headers.get("content-length"));
  if (total > mostBytes) return response.body.cancel().then(() => 413);
  let received = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      received += chunk.length;
      onProgress(received, total);
      controller.enqueue(chunk);
    },
  });
  const blob = await new Response(response.body.pipeThrough(counter)).blob();
  return new File([blob], url.slice(url.lastIndexOf("/") + 1));
}

export async function cachedFiles(name: string): Promise<File[]> {
  return (await get<File[]>(name, store)) ?? [];
}

export async function cacheFiles(name: string, files: File[]): Promise<void> {
  // A picked file is only a reference to the disk, which breaks when the file moves; keep a copy.
  const copies = files.map(async (file) => new File([await new Response(file.stream()).blob()], file.name));
  await set(name, await Promise.all(copies), store);
}

export async function clearCache(): Promise<void> {
  await clear(store);
}
