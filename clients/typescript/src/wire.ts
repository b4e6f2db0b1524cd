/** One request and its reply on the tool socket. */

import { once } from "node:events";
import { open } from "node:fs/promises";
import { createConnection, type Socket } from "node:net";
import { basename, dirname } from "node:path";
import { json } from "node:stream/consumers";
import { MemmountError } from "./error.js";
import type { Reply } from "./reply.js";

const MAX_ADDRESS = 107;

export async function dial(path: string): Promise<Socket> {
  if (Buffer.byteLength(path) <= MAX_ADDRESS) return connect(path);
  const folder = await open(dirname(path));
  try {
    return await connect(`/proc/self/fd/${folder.fd}/${basename(path)}`);
  } finally {
    await folder.close();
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
