// Lets the tests of both clients drive this one. The argument is the options. Each line in is an
// array of requests to run at once, and each line out has their replies. A request with
// `brief` has the arguments of that method.

import { createInterface } from "node:readline";
import { Client, MemmountError } from "memmount";

const client = new Client(JSON.parse(process.argv[2]));

async function call(request) {
  try {
    if (request.brief) return { text: await client.brief(...request.brief) };
    return await client.call(request);
  } catch (error) {
    if (error instanceof MemmountError) return { raised: error.message };
    throw error;
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(await Promise.all(JSON.parse(line).map(call))));
}
