/** One request and its reply on the tool socket. */

import { once } from "node:events";
import { mkdtemp, open, rm, symlink } from "node:fs/promises";
import { createConnection, type Socket } from "node:net";
import { basename, dirname, resolve } from "node:path";
import { json } from "node:stream/consumers";
import { MemmountError } from "./error.js";
import type { Reply } from "./reply.js";

/** On a Mac. Linux has four bytes more. */
const MAX_ADDRESS = 103;

export async function dial(path: string): Promise<Socket> {
  if (Buffer.byteLength(path) <= MAX_ADDRESS) return connect(path);
  if (process.platform !== "linux") return dialThroughLink(path);
  const folder = await open(dirname(path));
  try {
    return await connect(`/proc/self/fd/${folder.fd}/${basename(path)}`);
  } finally {
    await folder.close();
  }
}

export async function dialThroughLink(path: string): Promise<Socket> {
  // `TMPDIR` may be too long itself.
  const folder = await mkdtemp("/tmp/memmount-");
  try {
    await symlink(resolve(path), `${folder}/to`);
    return await connect(`${folder}/to`);
  } finally {
    await rm(folder, { recursive: true });
  }
}

async function connect(path: string): Promise<Socket> {
  // An error before `exchange` reads must not end the process; the read reports it.
  const connection = createConnection({ path }).on("error", () => {});
  await once(connection, "connect");
  return connection;
}

/** Uses up the connection: the daemon hangs up after its one reply. */
export async function exchange(connection: Socket, request: string): Promise<Reply> {
  try {
    connection.end(`${request}\n`);
    return (await json(connection)) as Reply;
  } catch (cause) {
    throw new MemmountError(
      "memmount stopped before it answered; view the file before you repeat a change",
      { cause },
    );
  } finally {
    connection.destroy();
  }
}
