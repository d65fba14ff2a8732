import { work } from "../worker/main.ts";

await work();
