import { text } from "node:stream/consumers";
import { keep } from "../services/keeper.ts";

await keep(JSON.parse(await text(process.stdin)));
